// Runs one component of the library on files in the working directory, for the Python oracles to
// compare with their references. Usage: oracle_driver COMPONENT SETTINGS_JSON
#include <stdio.h>

#include "al/algorithms/assignment.h"
#include "al/algorithms/kmeans.h"
#include "al/algorithms/spectral.h"
#include "core/base/context.h"
#include "core/formats/npy.h"
#include "data/codecs/decode.h"
#include "data/image/color.h"
#include "data/image/randaugment.h"
#include "data/image/transform.h"
#include "nn/math/statistics.h"
#include "nn/objectives/classifier.h"
#include "nn/objectives/clustergan.h"
#include "nn/objectives/probe.h"
#include "nn/objectives/registry.h"
#include "nn/train/schedule.h"
#include "nn/train/sgd.h"
#include "nn/train/training_loop.h"

// Input files stay mapped until the process exits.
typedef struct {
    const Json *settings;
    AllocationList allocations;
    Error error;
} Driver;

#define DRIVER_NEW(driver, type, count) ALLOCATION_LIST_NEW(&(driver)->allocations, type, count)

static void exit_on_failure(const Driver *driver, bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "%s\n", driver->error.message);
        exit(1);
    }
}

static ByteView map_file(Driver *driver, const char *path) {
    ByteView file = {};
    exit_on_failure(driver, file_map(path, &file, &driver->error));
    return file;
}

static Array read_array(Driver *driver, const char *path) {
    Array array = {};
    exit_on_failure(driver, npy_parse(map_file(driver, path), &array, &driver->error));
    return array;
}

// Flattens all axes but the first.
static Matrix read_matrix(Driver *driver, const char *path) {
    Array array = read_array(driver, path);
    return (Matrix){
        .data = array.data,
        .row_count = (int)array.shape[0],
        .column_count = (int)(array_get_element_count(&array) / array.shape[0]),
    };
}

static void write_vector(Driver *driver, const char *path, const void *values, NumberKind kind,
                         int element_bytes, int64_t value_count) {
    Array array = {.data = values,
                   .kind = kind,
                   .element_bytes = element_bytes,
                   .rank = 1,
                   .shape = {value_count}};
    exit_on_failure(driver, npy_write(path, &array, &driver->error));
}

static void write_ints(Driver *driver, const char *path, const int *values, int64_t value_count) {
    write_vector(driver, path, values, NUMBER_SIGNED, sizeof *values, value_count);
}

static void write_floats(Driver *driver, const char *path, const float *values,
                         int64_t value_count) {
    write_vector(driver, path, values, NUMBER_FLOAT, sizeof *values, value_count);
}

static void write_doubles(Driver *driver, const char *path, const double *values,
                          int64_t value_count) {
    write_vector(driver, path, values, NUMBER_FLOAT, sizeof *values, value_count);
}

static void load_parameters(Driver *driver, Parameters *parameters, const char *path) {
    [[gnu::cleanup(safetensors_deinit)]] Safetensors tensors = {};
    exit_on_failure(driver, safetensors_parse(map_file(driver, path), &tensors, &driver->error));
    exit_on_failure(
        driver, parameters_load(parameters, parameters->tensor_count, &tensors, &driver->error));
}

// Saves `values` under the tensor names and shapes of `layout`.
static void save_tensors(Driver *driver, Parameters layout, float *values, const char *path) {
    layout.values = values;
    exit_on_failure(driver, parameters_save(&layout, nullptr, path, &driver->error));
}

static void copy_gradient(void *context, size_t offset, const float *gradient, size_t value_count) {
    memcpy((float *)context + offset, gradient, value_count * sizeof(float));
}

// The callback's context is the whole gradient.
static GradientCallback create_gradient_recorder(Driver *driver, const Parameters *parameters) {
    return (GradientCallback){.on_gradient = copy_gradient,
                              .context = DRIVER_NEW(driver, float, parameters->value_count)};
}

// The last four axes of `images` are NHWC.
static ResNetShape get_resnet_shape(Driver *driver, const Array *images) {
    const int64_t *nhwc = images->shape + images->rank - 4;
    int architecture =
        options_find_choice(RESNET_CHOICES, json_get_string(driver->settings, "architecture"));
    ResNetShape shape = {
        .spec = resnet_get_spec(MAX(architecture, 0)),
        .image_size = (int)nhwc[2],
        .channel_count = (int)nhwc[3],
        .batch_size = (int)nhwc[0],
        .kernels = kernels_get_for_isa(cpu_get_isa(), PRECISION_F32),
    };
    exit_on_failure(driver, stem_parse_name(json_get_string(driver->settings, "stem"), &shape.stem,
                                            &driver->error));
    return shape;
}

// Each row of `batches` is one batch of images.
static void forward_batch(Classifier *classifier, Matrix batches, int step) {
    int batch_size = classifier->backbone.shape.batch_size;
    AUTO_FREE Rng *streams = NEW(Rng, batch_size);
    for (int i = 0; i < batch_size; i++) {
        streams[i] = rng_create(step * batch_size + i);
    }
    memcpy(classifier->backbone.images, matrix_get_row(batches, step),
           batches.column_count * sizeof(float));
    classifier_forward(classifier, batch_size, streams);
}

// Writes the first batch's logits, updated running statistics and gradients.
static void record_first_step(Driver *driver, Classifier *classifier, Matrix batches,
                              const int *labels) {
    Parameters *parameters = &classifier->backbone.parameters;
    int batch_size = classifier->backbone.shape.batch_size;
    load_parameters(driver, parameters, "start.safetensors");
    forward_batch(classifier, batches, 0);
    write_floats(driver, "logits.npy", classifier->logits,
                 (int64_t)batch_size * classifier->head.output_count);
    save_tensors(driver, *parameters, parameters->values, "first.safetensors");
    GradientCallback recorder = create_gradient_recorder(driver, parameters);
    classifier_backward(classifier, batch_size, labels, recorder);
    save_tensors(driver, *parameters, recorder.context, "gradients.safetensors");
}

// Takes one SGD step on each batch. Writes the dropout masks, the final parameters, and the last
// batch's features in inference.
static void record_training(Driver *driver, Classifier *classifier, Matrix batches,
                            const int *labels) {
    Backbone *backbone = &classifier->backbone;
    int batch_size = backbone->shape.batch_size;
    int step_count = batches.row_count;
    int64_t batch_feature_count = (int64_t)batch_size * backbone->feature_count;
    float *masks = DRIVER_NEW(driver, float, step_count *batch_feature_count);
    double initial_learning_rate = json_get_double(driver->settings, "rate");
    SgdConfig config = {.momentum = 0.9, .weight_decay = 3e-4, .use_nesterov = true};
    OWNED(Optimizer) *optimizer =
        sgd_create_optimizer(backbone->shape.kernels, &backbone->parameters, config);

    load_parameters(driver, &backbone->parameters, "start.safetensors");
    for (int step = 0; step < step_count; step++) {
        forward_batch(classifier, batches, step);
        memcpy(masks + step * batch_feature_count, classifier->mask,
               batch_feature_count * sizeof(float));
        double learning_rate =
            compute_cosine_learning_rate(initial_learning_rate, 0, step, step_count);
        classifier_backward(classifier, batch_size, labels + step * batch_size,
                            optimizer_begin_step(optimizer, learning_rate));
    }
    save_tensors(driver, backbone->parameters, backbone->parameters.values, "end.safetensors");
    write_floats(driver, "masks.npy", masks, step_count * batch_feature_count);
    resnet_infer(backbone->resnet, backbone->images, batch_size, backbone->features);
    write_floats(driver, "features.npy", backbone->features, batch_feature_count);
}

static void run_classifier(Driver *driver) {
    Array images = read_array(driver, "images.npy");
    Matrix batches = read_matrix(driver, "images.npy");
    const int *labels = read_array(driver, "labels.npy").data;
    int class_count = json_get_int(driver->settings, "classes");
    OWNED(Classifier) *classifier =
        classifier_create(get_resnet_shape(driver, &images), class_count, 0.5F);
    record_first_step(driver, classifier, batches, labels);
    record_training(driver, classifier, batches, labels);
}

// An ImageSource that supplies the images of an array in order, whatever the ids.
typedef struct {
    Array images; // NHWC
    int *next_index;
} ImageSequence;

static bool copy_views(const void *context, const int *, int image_count, const Rng *,
                       float *images, Error *) {
    const ImageSequence *sequence = context;
    int64_t value_count = array_get_element_count(&sequence->images) / sequence->images.shape[0];
    array_to_floats(&sequence->images, *sequence->next_index * value_count,
                    image_count * value_count, images);
    *sequence->next_index += image_count;
    return true;
}

// The images are the first views of a batch, and then its second views.
static void run_simclr(Driver *driver) {
    Array views = read_array(driver, "images.npy");
    ResNetShape shape = get_resnet_shape(driver, &views);
    shape.batch_size /= 2;
    OWNED(Json) *settings = json_copy(driver->settings);
    json_add_number(settings, "temperature", 0.1);
    const Objective *objective = &pretraining_find_method("simclr")->objective;
    void *model = objective->create(&(ObjectiveRequest){.shape = shape, .settings = settings});
    Parameters *parameters = &objective->get_backbone(model)->parameters;
    load_parameters(driver, parameters, "start.safetensors");

    ImageSequence sequence = {.images = views, .next_index = &(int){}};
    TrainingBatch batch = {
        .images = {.fill = copy_views, .context = &sequence},
        .ids = DRIVER_NEW(driver, int, shape.batch_size),
        .streams = DRIVER_NEW(driver, Rng, shape.batch_size),
        .example_count = shape.batch_size,
        .gradient_callback = create_gradient_recorder(driver, parameters),
    };
    double loss = 0;
    exit_on_failure(driver, objective->run_step(model, &batch, &loss, &driver->error));
    write_doubles(driver, "loss.npy", &loss, 1);
    save_tensors(driver, *parameters, batch.gradient_callback.context, "gradients.safetensors");
    objective->destroy(model);
}

static bool record_loss(void *losses, int epoch, double loss, Error *) {
    ((double *)losses)[epoch] = loss;
    return true;
}

// Trains "method" from its own initial values, with one step in each epoch. Writes the initial
// parameters and state, the losses and the final parameters.
static void run_pretraining(Driver *driver) {
    const Json *settings = driver->settings;
    const PretrainingMethod *method = pretraining_find_method(json_get_string(settings, "method"));
    const Objective *objective = &method->objective;
    ImageSequence sequence = {.images = read_array(driver, "images.npy"), .next_index = &(int){}};
    TrainingConfig config = method->get_training_config(settings);
    ResNetShape shape = get_resnet_shape(driver, &sequence.images);
    shape.batch_size = config.batch_size;
    void *model = objective->create(&(ObjectiveRequest){.shape = shape, .settings = settings});
    objective->initialize_parameters(model, rng_create(1));
    Backbone *backbone = objective->get_backbone(model);
    save_tensors(driver, backbone->parameters, backbone->parameters.values, "start.safetensors");
    if (objective->get_state) {
        StateBuffer state = objective->get_state(model);
        write_floats(driver, "state.npy", state.data, (int64_t)(state.size_bytes / sizeof(float)));
    }
    const int *ids = DRIVER_NEW(driver, int, shape.batch_size);
    if (method->set_neighbors) {
        method->set_neighbors(model, (NeighborTable){.ids = ids, .neighbor_count = 1});
    }
    OWNED(Optimizer) *optimizer = method->create_optimizer(settings, backbone);
    TrainingRequest request = {
        .objective = objective,
        .model = model,
        .optimizer = optimizer,
        .examples = {.images = {.fill = copy_views, .context = &sequence},
                     .ids = ids,
                     .example_count = shape.batch_size},
        .config = config,
        .on_epoch_end = record_loss,
        .user_data = DRIVER_NEW(driver, double, config.epoch_count),
    };
    TrainingReport report;
    exit_on_failure(driver, training_run(&request, &report, &driver->error));
    write_doubles(driver, "losses.npy", request.user_data, config.epoch_count);
    save_tensors(driver, backbone->parameters, backbone->parameters.values, "end.safetensors");
    objective->destroy(model);
}

// Loads `mlp`, and returns a callback that records its gradient.
static GradientCallback load_mlp(Driver *driver, Mlp *mlp, const char *path) {
    load_parameters(driver, &mlp->parameters, path);
    mlp_pack_weights(mlp);
    return create_gradient_recorder(driver, &mlp->parameters);
}

// Runs one critic step and one generator step, and replaces each network's file by its gradient.
static void run_clustergan(Driver *driver) {
    constexpr int CLUSTER_COUNT = 4;
    constexpr int LATENT_DIMENSION = CLUSTERGAN_NOISE_DIMENSION + CLUSTER_COUNT;
    static constexpr double CLUSTER_FRACTIONS[CLUSTER_COUNT] = {0.1, 0.2, 0.3, 0.4};
    Matrix real_rows = read_matrix(driver, "real.npy");
    [[gnu::cleanup(clustergan_deinit)]] ClusterGan gan = {};
    clustergan_init(&gan, real_rows.column_count, CLUSTER_COUNT, CLUSTERGAN_HIDDEN_COUNT,
                    rng_create(1));
    GradientCallback generator_recorder = load_mlp(driver, &gan.generator, "generator.safetensors");
    GradientCallback critic_recorder = load_mlp(driver, &gan.critic, "critic.safetensors");
    GradientCallback encoder_recorder = load_mlp(driver, &gan.encoder, "encoder.safetensors");
    gan.centers = real_rows.data;
    gan.center_loss_weight = 3;

    clustergan_sample_latents(&gan, CLUSTER_FRACTIONS, &(Rng){.state = 1});
    float latents[CLUSTERGAN_BATCH_SIZE * LATENT_DIMENSION];
    for (int row = 0; row < CLUSTERGAN_BATCH_SIZE; row++) {
        memcpy(latents + row * LATENT_DIMENSION, mlp_get_activation(&gan.generator, 0, row),
               LATENT_DIMENSION * sizeof(float));
    }
    write_floats(driver, "latents.npy", latents, COUNT_OF(latents));

    const float *interpolation_weights = read_array(driver, "mixes.npy").data;
    double losses[2];
    losses[0] =
        clustergan_run_critic_step(&gan, real_rows.data, interpolation_weights, critic_recorder);
    losses[1] = clustergan_run_generator_step(&gan, generator_recorder, encoder_recorder);
    write_doubles(driver, "losses.npy", losses, COUNT_OF(losses));
    save_tensors(driver, gan.generator.parameters, generator_recorder.context,
                 "generator.safetensors");
    save_tensors(driver, gan.critic.parameters, critic_recorder.context, "critic.safetensors");
    save_tensors(driver, gan.encoder.parameters, encoder_recorder.context, "encoder.safetensors");
}

// The identity, or the crop "box" (top, left, height, width) resized to "size".
static ImageTransform create_transform(const Json *settings, const Image *image) {
    if (!json_get(settings, "box")) {
        return transform_create_resize(image, image->height, image->width);
    }
    AUTO_FREE int *box = json_to_ints(json_get(settings, "box"));
    int image_size = json_get_int(settings, "size");
    ImageTransform transform = transform_create_resize(image, image_size, image_size);
    transform.source = (Box){.top = box[0], .left = box[1], .height = box[2], .width = box[3]};
    transform.filter = json_get_bool(settings, "bicubic") ? FILTER_BICUBIC : FILTER_BILINEAR;
    transform.flip_horizontally = json_get_bool(settings, "mirrored");
    return transform;
}

// Decodes "file", transforms it, and applies the color adjustment "change" or the RandAugment
// "operation" by "amount".
static void run_image_transform(Driver *driver) {
    constexpr int CHANNEL_COUNT = 3;
    const Json *settings = driver->settings;
    ByteView file = map_file(driver, json_get_string(settings, "file"));
    [[gnu::cleanup(image_deinit)]] Image image = {};
    exit_on_failure(driver, image_decode(file, (DecodeOptions){.bit_depth = FULL_BIT_DEPTH}, &image,
                                         &driver->error));
    ImageTransform transform = create_transform(settings, &image);
    int pixel_count = transform.height * transform.width;
    float *pixels = DRIVER_NEW(driver, float, (size_t)pixel_count *CHANNEL_COUNT);
    transform_apply(&image, &transform, CHANNEL_COUNT, pixels);
    if (json_get(settings, "change")) {
        color_apply_adjustment(pixels, pixel_count, CHANNEL_COUNT, json_get_int(settings, "change"),
                               (float)json_get_double(settings, "amount"));
    }
    if (json_get(settings, "operation")) {
        SquareImage square = {
            .pixels = pixels, .size = transform.width, .channel_count = CHANNEL_COUNT};
        randaugment_apply_operation(square, json_get_int(settings, "operation"),
                                    json_get_double(settings, "amount"));
    }
    Array array = {
        .data = pixels,
        .kind = NUMBER_FLOAT,
        .element_bytes = sizeof(float),
        .rank = 3,
        .shape = {transform.height, transform.width, CHANNEL_COUNT},
    };
    exit_on_failure(driver, npy_write("pixels.npy", &array, &driver->error));
}

// Starts from "k" centers chosen with "seed", or else from the centers in a file.
static void run_kmeans(Driver *driver) {
    const Json *settings = driver->settings;
    Matrix points = read_matrix(driver, "points.npy");
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult result = {};
    if (json_get(settings, "k")) {
        result = kmeans_fit(points, json_get_int(settings, "k"), 1,
                            rng_create(json_get_int(settings, "seed")));
    } else {
        result = kmeans_fit_from_centers(points, read_matrix(driver, "centres.npy"), 0);
    }
    write_ints(driver, "clusters.npy", result.assignments, points.row_count);
    write_doubles(driver, "inertia.npy", &result.inertia, 1);
}

static void run_probe(Driver *driver) {
    Matrix points = read_matrix(driver, "points.npy");
    const int *labels = read_array(driver, "labels.npy").data;
    int class_count = json_get_int(driver->settings, "classes");
    int64_t parameter_count = (int64_t)class_count * (points.column_count + 1);
    float *head = DRIVER_NEW(driver, float, parameter_count);
    probe_fit(points, labels, class_count, json_get_double(driver->settings, "c"), head);
    write_floats(driver, "head.npy", head, parameter_count);
}

static void run_spectral(Driver *driver) {
    constexpr int NEIGHBOR_COUNT = 10;
    Matrix points = read_matrix(driver, "points.npy");
    int eigenpair_count = json_get_int(driver->settings, "count");
    int64_t vector_value_count = (int64_t)eigenpair_count * points.row_count;
    double *eigenvalues = DRIVER_NEW(driver, double, eigenpair_count);
    float *eigenvectors = DRIVER_NEW(driver, float, vector_value_count);
    exit_on_failure(driver, spectral_embed(points, NEIGHBOR_COUNT, eigenpair_count, eigenvalues,
                                           eigenvectors, &driver->error));
    write_doubles(driver, "values.npy", eigenvalues, eigenpair_count);
    write_floats(driver, "vectors.npy", eigenvectors, vector_value_count);
}

static void run_assignment(Driver *driver) {
    Array scores = read_array(driver, "scores.npy");
    int row_count = (int)scores.shape[0];
    AUTO_FREE int *columns = assignment_maximize(scores.data, row_count);
    write_ints(driver, "columns.npy", columns, row_count);
}

// Compares each row of the samples with the first. Writes four rows: the mean differences, their
// standard errors, the p-values, and the p-values after Holm's correction.
static void run_statistics(Driver *driver) {
    constexpr int OUTPUT_ROW_COUNT = 4;
    Array samples = read_array(driver, "samples.npy");
    const double *values = samples.data;
    int test_count = (int)samples.shape[0] - 1;
    int sample_size = (int)samples.shape[1];
    double *means = DRIVER_NEW(driver, double, OUTPUT_ROW_COUNT *test_count);
    double *standard_errors = means + test_count;
    double *p_values = standard_errors + test_count;
    double *corrected_p_values = p_values + test_count;
    SampleView baseline = {.values = values, .value_count = sample_size};
    for (int i = 0; i < test_count; i++) {
        SampleView sample = {.values = values + (i + 1) * sample_size, .value_count = sample_size};
        MeanEstimate difference = estimate_mean_difference(sample, baseline);
        means[i] = difference.mean;
        standard_errors[i] = difference.standard_error;
        p_values[i] = compute_t_test_p_value(difference);
        corrected_p_values[i] = p_values[i];
    }
    apply_holm_correction(corrected_p_values, test_count);
    write_doubles(driver, "statistics.npy", means, OUTPUT_ROW_COUNT * test_count);
}

typedef struct {
    const char *name;
    void (*run)(Driver *driver);
} Component;

static const Component COMPONENTS[] = {
    {.name = "classifier", .run = run_classifier}, {.name = "simclr", .run = run_simclr},
    {.name = "clustergan", .run = run_clustergan}, {.name = "picture", .run = run_image_transform},
    {.name = "kmeans", .run = run_kmeans},         {.name = "probe", .run = run_probe},
    {.name = "spectral", .run = run_spectral},     {.name = "assignment", .run = run_assignment},
    {.name = "statistics", .run = run_statistics}, {.name = "pretraining", .run = run_pretraining},
};

static const Component *find_component(const char *name) {
    for (int i = 0; i < COUNT_OF(COMPONENTS); i++) {
        if (string_equals(name, COMPONENTS[i].name)) {
            return &COMPONENTS[i];
        }
    }
    return nullptr;
}

int main(int argc, char **argv) {
    const Component *component = argc == 3 ? find_component(argv[1]) : nullptr;
    if (!component) {
        fputs("usage: oracle_driver COMPONENT SETTINGS_JSON\n", stderr);
        return 2;
    }
    Context context = context_get_default();
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope = context_enter(&context);
    OWNED(Json) *settings = json_parse_trusted(argv[2]);
    Driver driver = {.settings = settings};
    component->run(&driver);
    allocation_list_deinit(&driver.allocations);
    return 0;
}
