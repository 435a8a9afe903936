// MoCo v2 (He et al., 2020; Chen et al., 2020): the query, which is one view's projection, must
// identify its key among a queue of earlier keys. The key is the other view's projection by a
// moving average of the network.
//
// A network can recognize the key by the batch statistics that it shares with the query. So keys
// are encoded in groups with their own statistics or, with `quick_start`, the batch's other keys
// are negatives too.
#include <math.h>

#include "nn/objectives/projection_model.h"
#include "nn/train/losses.h"

static constexpr int PROJECTION_DIMENSION = 256;
static constexpr int MAX_KEY_GROUP_COUNT = 4;
static constexpr int MIN_KEY_GROUP_SIZE = 8;

typedef struct {
    PretrainingOptions common;
    int hidden_count;
    int queue_length;
    double initial_momentum;
    double final_momentum;
} MocoOptions;
static_assert(offsetof(MocoOptions, common) == 0);

static const Option OPTIONS[] = {
    PRETRAINING_SCHEDULE_OPTIONS,
    PRETRAINING_PROJECTION_OPTIONS,
    PRETRAINING_HIDDEN_OPTION(MocoOptions),
    {.name = "queue",
     .type = OPTION_INT,
     .help = "the number of earlier keys that are negatives",
     .min = 1,
     .max = 1 << 17,
     .field = OPTION_FIELD(MocoOptions, queue_length)},
    {.name = "momentum",
     .type = OPTION_DOUBLE,
     .help = "of the key encoder's moving average, at the first step",
     .min = 0,
     .max = 1,
     .field = OPTION_FIELD(MocoOptions, initial_momentum)},
    {.name = "final_momentum",
     .type = OPTION_DOUBLE,
     .help = "the same at the end of its cosine schedule",
     .min = 0,
     .max = 1,
     .field = OPTION_FIELD(MocoOptions, final_momentum)},
    PRETRAINING_INPUT_OPTIONS,
    {},
};

static constexpr char PAPER_RECIPE[] =
    "{\"epochs\": 200, \"batch\": 256, \"learning_rate\": 0.3, \"weight_decay\": 0.0001, "
    "\"temperature\": 0.2, \"stem\": \"full\", \"quick_start\": false, \"hidden\": 2048, "
    "\"queue\": 32768, \"momentum\": 0.99, \"final_momentum\": 0.999}";
// The network changes quickly in a short training, so its keys must be recent.
static constexpr char SHORT_RECIPE[] =
    "{\"batch\": 128, \"learning_rate\": 0.12, \"weight_decay\": 0.0005, "
    "\"temperature\": 0.2, \"stem\": \"pooled\", \"quick_start\": true, \"hidden\": 512, "
    "\"queue\": 1024, \"momentum\": 0.9, \"final_momentum\": 0.99}";

typedef struct {
    ProjectionModel base;
    int queue_length;
    double initial_momentum;
    double final_momentum;
    StateBuffer state; // `key_parameters`, then `keys`
    float *key_parameters;
    float *keys; // the batch's, then the queue from its newest key
    float *logits;
    int *positive_indices;
} MocoModel;

static void *create_model(const ObjectiveRequest *request) {
    MocoOptions options = {};
    options_bind(OPTIONS, request->settings, &options);
    MocoModel *moco = NEW(MocoModel, 1);
    moco->queue_length = options.queue_length;
    moco->initial_momentum = options.initial_momentum;
    moco->final_momentum = options.final_momentum;
    ProjectionHeadSpec spec = {.hidden_count = options.hidden_count,
                               .output_count = PROJECTION_DIMENSION};
    projection_model_init(&moco->base, request->shape, spec, &options.common);
    Backbone *backbone = &moco->base.backbone;
    parameters_allocate(&backbone->parameters);

    int batch_size = request->shape.batch_size;
    size_t key_count = (size_t)batch_size + options.queue_length;
    size_t state_value_count = backbone->parameters.value_count + key_count * PROJECTION_DIMENSION;
    moco->key_parameters =
        ALLOCATION_LIST_NEW_ALIGNED(&backbone->allocations, float, state_value_count);
    moco->keys = moco->key_parameters + backbone->parameters.value_count;
    moco->state = (StateBuffer){.data = moco->key_parameters,
                                .size_bytes = state_value_count * sizeof(float)};
    moco->logits = backbone_allocate_rows(backbone, key_count);
    moco->positive_indices = ALLOCATION_LIST_NEW(&backbone->allocations, int, batch_size);
    for (int i = 0; i < batch_size; i++) {
        moco->positive_indices[i] = i;
    }
    return moco;
}

static Matrix get_keys(const MocoModel *moco) {
    return (Matrix){.data = moco->keys,
                    .row_count = moco->base.backbone.shape.batch_size + moco->queue_length,
                    .column_count = PROJECTION_DIMENSION};
}

static void initialize_parameters(void *model, Rng rng) {
    MocoModel *moco = model;
    projection_model_initialize_parameters(model, rng);
    const Parameters *parameters = &moco->base.backbone.parameters;
    memcpy(moco->key_parameters, parameters->values, parameters->value_count * sizeof(float));
    Matrix keys = get_keys(moco);
    Rng queue_rng = rng_derive_by_name(rng, "queue");
    rng_fill_normal(&queue_rng, moco->keys, (int64_t)keys.row_count * keys.column_count, 1);
    matrix_normalize_rows(keys, moco->keys);
}

static StateBuffer get_state(void *model) {
    const MocoModel *moco = model;
    return moco->state;
}

static void update_key_parameters(MocoModel *moco, const TrainingBatch *batch) {
    double remaining_weight = (1 + cos(M_PI * batch->completed_fraction)) / 2;
    double momentum =
        moco->final_momentum + (moco->initial_momentum - moco->final_momentum) * remaining_weight;
    float rate = (float)(1 - momentum);
    const float *values = moco->base.backbone.parameters.values;
    size_t value_count = moco->base.backbone.parameters.value_count;
    float *averages = moco->key_parameters;
#pragma omp parallel for simd
    for (size_t i = 0; i < value_count; i++) {
        averages[i] += rate * (values[i] - averages[i]);
    }
}

// Restores the parameters that the key encoder has replaced, also after an exception.
typedef struct {
    Parameters *parameters;
    float *query_values;
} KeyEncoderScope;

static void key_encoder_leave(const KeyEncoderScope *scope) {
    scope->parameters->values = scope->query_values;
}

// The key encoder needs no backward pass, so it runs first, in the query encoder's buffers. A batch
// is in random order, so its contiguous groups are random too.
static void encode_keys(MocoModel *moco, int image_count) {
    Backbone *backbone = &moco->base.backbone;
    [[gnu::cleanup(key_encoder_leave)]] KeyEncoderScope scope = {
        .parameters = &backbone->parameters, .query_values = backbone->parameters.values};
    scope.parameters->values = moco->key_parameters;
    int max_group_count = moco->base.quick_start ? 1 : MAX_KEY_GROUP_COUNT;
    int group_count = MAX(MIN(image_count / MIN_KEY_GROUP_SIZE, max_group_count), 1);
    for (int group = 0; group < group_count; group++) {
        Range rows = range_get_partition(image_count, group, group_count);
        resnet_forward(backbone->resnet, pretraining_get_image(backbone, rows.first),
                       rows.end - rows.first,
                       backbone->features + (size_t)rows.first * backbone->feature_count);
    }
    Matrix keys = projection_model_forward_head(&moco->base);
    memcpy(moco->keys, keys.data, (size_t)image_count * PROJECTION_DIMENSION * sizeof(float));
}

// InfoNCE: the cross-entropy of each query's cosine similarities to its key and to the negatives,
// divided by the temperature.
static double compute_contrastive_loss(MocoModel *moco, Matrix queries) {
    Matrix keys = get_keys(moco);
    projection_model_compute_logits(&moco->base, queries, keys, moco->logits);
    if (!moco->base.quick_start) {
        for (int i = 0; i < queries.row_count; i++) {
            float *logits = moco->logits + (size_t)i * keys.row_count;
            for (int j = 0; j < queries.row_count; j++) {
                logits[j] = j == i ? logits[j] : -INFINITY;
            }
        }
    }
    double loss = compute_cross_entropy(moco->logits, moco->positive_indices, queries.row_count,
                                        keys.row_count);
    Matrix logit_gradients = {
        .data = moco->logits, .row_count = queries.row_count, .column_count = keys.row_count};
    matrix_multiply(logit_gradients, keys, MULTIPLY_AB, moco->base.unit_gradients);
    return loss;
}

static bool run_step(void *model, const TrainingBatch *batch, double *loss, Error *error) {
    MocoModel *moco = model;
    Backbone *backbone = &moco->base.backbone;
    int image_count = batch->example_count;
    if (!pretraining_load_view(batch, batch->ids, 0, backbone->images, error)) {
        return false;
    }
    update_key_parameters(moco, batch);
    encode_keys(moco, image_count);
    if (!pretraining_load_view(batch, batch->ids, 1, backbone->images, error)) {
        return false;
    }
    resnet_forward(backbone->resnet, backbone->images, image_count, backbone->features);
    *loss = compute_contrastive_loss(moco, projection_model_forward_head(&moco->base));
    projection_model_backward(&moco->base, batch->gradient_callback);
    memmove(moco->keys + (size_t)image_count * PROJECTION_DIMENSION, moco->keys,
            (size_t)moco->queue_length * PROJECTION_DIMENSION * sizeof(float));
    return true;
}

// The query's three passes and the key's one, the logits and their gradient.
static double count_macs(const ObjectiveRequest *request) {
    return (TRAINING_PASS_COUNT + 1) * resnet_count_macs(request->shape) +
           2.0 * json_get_int(request->settings, "queue") * PROJECTION_DIMENSION;
}

// A queue as long as the data set would hold every query's own image as a negative.
static void adapt_recipe(Json *settings, int image_count, int) {
    pretraining_limit_setting(settings, "queue", MAX(2 * image_count / 3, 1));
}

const PretrainingMethod MOCO_METHOD = {
    .objective =
        {
            .name = "moco",
            .options = OPTIONS,
            .create = create_model,
            .initialize_parameters = initialize_parameters,
            .get_backbone = pretraining_get_backbone,
            .run_step = run_step,
            .get_state = get_state,
            .get_outputs = projection_model_get_outputs,
            .destroy = pretraining_destroy_model,
            .count_macs = count_macs,
        },
    .display_name = "MoCo",
    .summary = "a ResNet trained by MoCo v2, against a queue of a momentum encoder's keys",
    .recipes = {[RECIPE_PAPER] = PAPER_RECIPE, [RECIPE_SHORT] = SHORT_RECIPE},
    .short_recipe_image_count = 1'100'000,
    .adapt_recipe = adapt_recipe,
    .augmentation = AUGMENTATION_STRONG,
    .get_training_config = pretraining_get_training_config,
    .create_optimizer = pretraining_create_sgd,
};
