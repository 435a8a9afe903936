// A convolutional autoencoder. The backbone is the encoder. The decoder is a linear layer to a
// small NHWC map, and then transposed convolutions that double it to at least the image's size,
// with a ReLU before each. The loss is the mean squared error of the normalized pixels.
#include "nn/models/transposed_conv.h"
#include "nn/objectives/pretraining_method.h"
#include "nn/ops/relu.h"

static constexpr int MAX_INITIAL_MAP_SIZE = 4;
static constexpr int MAX_LAYER_COUNT = 8; // reaches the largest `size`

static const Option OPTIONS[] = {
    PRETRAINING_SCHEDULE_OPTIONS,
    PRETRAINING_INPUT_OPTIONS,
    {},
};

static constexpr char PAPER_RECIPE[] =
    "{\"epochs\": 100, \"batch\": 256, \"learning_rate\": 0.001, "
    "\"weight_decay\": 0, \"stem\": \"full\"}";
static constexpr char SHORT_RECIPE[] =
    "{\"batch\": 128, \"learning_rate\": 0.001, \"weight_decay\": 0, \"stem\": \"pooled\"}";

typedef struct {
    Linear input_layer;
    TransposedConv layers[MAX_LAYER_COUNT];
    int layer_count;
    int output_size;
} Decoder;

typedef struct {
    Backbone backbone;
    Decoder decoder;
    // The input of each transposed convolution, and then the reconstruction.
    float *maps[MAX_LAYER_COUNT + 1];
    float *map_gradients[MAX_LAYER_COUNT + 1];
    float *scratch;
    float *parameter_gradient; // of one layer at a time
} AutoencoderModel;

// The names are those of a torch.nn.Sequential with a ReLU between the layers.
static Decoder add_decoder(Parameters *parameters, ResNetShape shape) {
    constexpr int CHANNEL_COUNT = TRANSPOSED_CONV_INPUT_CHANNEL_COUNT;
    Decoder decoder = {};
    int map_size = shape.image_size;
    while (map_size > MAX_INITIAL_MAP_SIZE) {
        map_size = CEIL_DIV(map_size, 2);
        decoder.layer_count++;
    }
    decoder.input_layer = linear_add(parameters, "head.0", resnet_get_feature_count(shape.spec),
                                     map_size * map_size * CHANNEL_COUNT, 0);
    for (int i = 0; i < decoder.layer_count; i++) {
        AUTO_FREE char *module = string_format("head.%d", 2 * (i + 1));
        int channel_count = i == decoder.layer_count - 1 ? shape.channel_count : CHANNEL_COUNT;
        decoder.layers[i] = transposed_conv_add(parameters, module, map_size, channel_count);
        map_size *= 2;
    }
    decoder.output_size = map_size;
    return decoder;
}

// The values of one image in maps[map_index].
static size_t get_map_value_count(const Decoder *decoder, int map_index) {
    if (map_index == 0) {
        return decoder->input_layer.output_count;
    }
    return transposed_conv_get_output_count(decoder->layers[map_index - 1]);
}

static void *create_model(const ObjectiveRequest *request) {
    AutoencoderModel *autoencoder = NEW(AutoencoderModel, 1);
    Backbone *backbone = &autoencoder->backbone;
    backbone_init(backbone, request->shape);
    autoencoder->decoder = add_decoder(&backbone->parameters, request->shape);
    parameters_allocate(&backbone->parameters);

    const Decoder *decoder = &autoencoder->decoder;
    for (int i = 0; i <= decoder->layer_count; i++) {
        size_t value_count = get_map_value_count(decoder, i);
        autoencoder->maps[i] = backbone_allocate_rows(backbone, value_count);
        autoencoder->map_gradients[i] = backbone_allocate_rows(backbone, value_count);
    }
    size_t scratch_count = 0;
    size_t parameter_count = linear_get_parameter_count(decoder->input_layer);
    for (int i = 0; i < decoder->layer_count; i++) {
        TransposedConv layer = decoder->layers[i];
        scratch_count = MAX(scratch_count, transposed_conv_get_scratch_count(layer));
        parameter_count = MAX(parameter_count, transposed_conv_get_parameter_count(layer));
    }
    AllocationList *allocations = &backbone->allocations;
    autoencoder->scratch = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, scratch_count);
    autoencoder->parameter_gradient =
        ALLOCATION_LIST_NEW_ALIGNED(allocations, float, parameter_count);
    return autoencoder;
}

static Matrix get_reconstructions(void *model) {
    const AutoencoderModel *autoencoder = model;
    const Decoder *decoder = &autoencoder->decoder;
    return (Matrix){.data = autoencoder->maps[decoder->layer_count],
                    .row_count = autoencoder->backbone.shape.batch_size,
                    .column_count = (int)get_map_value_count(decoder, decoder->layer_count)};
}

static void forward_decoder(AutoencoderModel *autoencoder, int image_count) {
    const Decoder *decoder = &autoencoder->decoder;
    const float *values = autoencoder->backbone.parameters.values;
    float **maps = autoencoder->maps;
    linear_forward(decoder->input_layer, values, autoencoder->backbone.features, image_count,
                   maps[0]);
    for (int i = 0; i < decoder->layer_count; i++) {
        relu_forward(maps[i], image_count * get_map_value_count(decoder, i));
        transposed_conv_forward(decoder->layers[i], values, maps[i], image_count,
                                autoencoder->scratch, maps[i + 1]);
    }
}

// Compares each image with the top left corner of its reconstruction.
static double compute_squared_error(AutoencoderModel *autoencoder) {
    ResNetShape shape = autoencoder->backbone.shape;
    Matrix outputs = get_reconstructions(autoencoder);
    float *gradients = autoencoder->map_gradients[autoencoder->decoder.layer_count];
    memset(gradients, 0, (size_t)outputs.row_count * outputs.column_count * sizeof(float));
    size_t row_length = (size_t)shape.image_size * shape.channel_count;
    size_t output_row_length = (size_t)autoencoder->decoder.output_size * shape.channel_count;
    double value_weight = 1 / ((double)outputs.row_count * shape.image_size * (double)row_length);
    double loss = 0;
    for (int i = 0; i < outputs.row_count; i++) {
        const float *image = pretraining_get_image(&autoencoder->backbone, i);
        for (int y = 0; y < shape.image_size; y++) {
            size_t offset = (size_t)i * outputs.column_count + y * output_row_length;
            for (size_t j = 0; j < row_length; j++) {
                double difference = outputs.data[offset + j] - image[y * row_length + j];
                loss += value_weight * difference * difference;
                gradients[offset + j] = (float)(2 * value_weight * difference);
            }
        }
    }
    return loss;
}

static void backward_decoder(AutoencoderModel *autoencoder, int image_count,
                             GradientCallback callback) {
    const Decoder *decoder = &autoencoder->decoder;
    const Backbone *backbone = &autoencoder->backbone;
    LinearBackwardArgs args = {.row_count = image_count,
                               .parameter_gradient = autoencoder->parameter_gradient};
    for (int i = decoder->layer_count - 1; i >= 0; i--) {
        args.input = autoencoder->maps[i];
        args.output_gradient = autoencoder->map_gradients[i + 1];
        args.input_gradient = autoencoder->map_gradients[i];
        transposed_conv_backward(decoder->layers[i], backbone->parameters.values, &args,
                                 autoencoder->scratch, callback);
        relu_backward(args.input, args.input_gradient,
                      image_count * get_map_value_count(decoder, i));
    }
    args.input = backbone->features;
    args.output_gradient = autoencoder->map_gradients[0];
    args.input_gradient = backbone->feature_gradients;
    linear_backward(decoder->input_layer, backbone->parameters.values, &args, callback);
}

static bool run_step(void *model, const TrainingBatch *batch, double *loss, Error *error) {
    AutoencoderModel *autoencoder = model;
    Backbone *backbone = &autoencoder->backbone;
    if (!pretraining_load_view(batch, batch->ids, 0, backbone->images, error)) {
        return false;
    }
    resnet_forward(backbone->resnet, backbone->images, batch->example_count, backbone->features);
    forward_decoder(autoencoder, batch->example_count);
    *loss = compute_squared_error(autoencoder);
    backward_decoder(autoencoder, batch->example_count, batch->gradient_callback);
    resnet_backward(backbone->resnet, backbone->feature_gradients, batch->gradient_callback);
    return true;
}

static double count_macs(const ObjectiveRequest *request) {
    [[gnu::cleanup(parameters_deinit)]] Parameters parameters = {};
    Decoder decoder = add_decoder(&parameters, request->shape);
    double mac_count =
        resnet_count_macs(request->shape) + (double)linear_get_parameter_count(decoder.input_layer);
    for (int i = 0; i < decoder.layer_count; i++) {
        mac_count += transposed_conv_count_macs(decoder.layers[i]);
    }
    return TRAINING_PASS_COUNT * mac_count;
}

const PretrainingMethod AUTOENCODER_METHOD = {
    .objective =
        {
            .name = "autoencoder",
            .options = OPTIONS,
            .create = create_model,
            .initialize_parameters = pretraining_initialize_parameters,
            .get_backbone = pretraining_get_backbone,
            .run_step = run_step,
            .get_outputs = get_reconstructions,
            .destroy = pretraining_destroy_model,
            .count_macs = count_macs,
        },
    .display_name = "Autoencoder",
    .summary = "a ResNet trained with a convolutional decoder to reconstruct the pixels",
    .recipes = {[RECIPE_PAPER] = PAPER_RECIPE, [RECIPE_SHORT] = SHORT_RECIPE},
    .short_recipe_image_count = 800'000,
    .augmentation = AUGMENTATION_SUPERVISED,
    .get_training_config = pretraining_get_training_config,
    .create_optimizer = pretraining_create_adam,
};
