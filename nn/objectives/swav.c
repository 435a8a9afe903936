// SwAV (Caron et al., 2020), with two crops: each view is softly assigned to prototypes so that all
// prototypes are used equally, and the other view must predict that assignment. A queue of earlier
// projections enlarges the set of views over which the use is balanced.
#include "nn/objectives/projection_model.h"
#include "nn/ops/sinkhorn.h"
#include "nn/train/lars.h"
#include "nn/train/losses.h"

static constexpr int PROJECTION_DIMENSION = 128;
static constexpr int SINKHORN_ITERATION_COUNT = 3;
static constexpr double LARS_TRUST_COEFFICIENT = 0.02;
static constexpr double WARM_UP_FRACTION = 0.05;

typedef struct {
    PretrainingOptions common;
    int hidden_count;
    int prototype_count;
    int frozen_epoch_count;
    double epsilon;
    int queue_length;
    int queue_start_epoch;
} SwavOptions;
static_assert(offsetof(SwavOptions, common) == 0);

static const Option OPTIONS[] = {
    PRETRAINING_SCHEDULE_OPTIONS,
    PRETRAINING_PROJECTION_OPTIONS,
    PRETRAINING_HIDDEN_OPTION(SwavOptions),
    {.name = "prototypes",
     .type = OPTION_INT,
     .help = "the number of prototypes",
     .min = 2,
     .max = 1 << 16,
     .field = OPTION_FIELD(SwavOptions, prototype_count)},
    {.name = "frozen_epochs",
     .type = OPTION_INT,
     .help = "the number of epochs before the prototypes are trained",
     .min = 0,
     .max = 1e6,
     .field = OPTION_FIELD(SwavOptions, frozen_epoch_count)},
    {.name = "epsilon",
     .type = OPTION_DOUBLE,
     .help = "the entropy weight of the Sinkhorn assignments",
     .min = 0.02,
     .max = 100,
     .field = OPTION_FIELD(SwavOptions, epsilon)},
    {.name = "queue",
     .type = OPTION_INT,
     .help = "the number of earlier images that the assignments are also balanced over",
     .min = 0,
     .max = 1 << 16,
     .field = OPTION_FIELD(SwavOptions, queue_length)},
    {.name = "queue_start",
     .type = OPTION_INT,
     .help = "the number of epochs before the queue is used",
     .min = 0,
     .max = 1e6,
     .field = OPTION_FIELD(SwavOptions, queue_start_epoch)},
    PRETRAINING_INPUT_OPTIONS,
    {},
};

static constexpr char PAPER_RECIPE[] =
    "{\"epochs\": 200, \"batch\": 256, \"learning_rate\": 0.6, \"weight_decay\": 0.000001, "
    "\"temperature\": 0.1, \"stem\": \"full\", \"quick_start\": false, \"hidden\": 2048, "
    "\"prototypes\": 3000, \"frozen_epochs\": 2, \"epsilon\": 0.05, \"queue\": 3840, "
    "\"queue_start\": 50}";
// With few prototypes, a batch alone balances them.
static constexpr char SHORT_RECIPE[] =
    "{\"batch\": 128, \"learning_rate\": 0.15, \"weight_decay\": 0.0003, "
    "\"temperature\": 0.1, \"stem\": \"pooled\", \"quick_start\": true, \"hidden\": 512, "
    "\"prototypes\": 256, \"frozen_epochs\": 1, \"epsilon\": 0.03, \"queue\": 0, "
    "\"queue_start\": 0}";

typedef struct {
    ProjectionModel base;
    SwavOptions options;
    size_t prototype_offset;
    // For each of the two views: the batch's projections, then the queue from its newest row.
    float *queues;
    size_t queue_value_count; // of one view
    SinkhornArgs sinkhorn;
    float *logits;
    float *targets;
    float *prototype_gradient;
} SwavModel;

static void allocate_buffers(SwavModel *swav, int image_count) {
    Backbone *backbone = &swav->base.backbone;
    AllocationList *allocations = &backbone->allocations;
    size_t prototype_count = swav->options.prototype_count;
    size_t max_row_count = (size_t)image_count + swav->options.queue_length;
    swav->queue_value_count = max_row_count * PROJECTION_DIMENSION;
    swav->queues =
        ALLOCATION_LIST_NEW(allocations, float, swav->queue_value_count *PAIR_VIEW_COUNT);
    size_t score_count = max_row_count * prototype_count;
    swav->sinkhorn = (SinkhornArgs){
        .scores = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, score_count),
        .column_count = swav->options.prototype_count,
        .epsilon = (float)swav->options.epsilon,
        .iteration_count = SINKHORN_ITERATION_COUNT,
        .row_scales = ALLOCATION_LIST_NEW(allocations, float, max_row_count),
        .column_scales = ALLOCATION_LIST_NEW(allocations, float, prototype_count),
    };
    swav->logits = backbone_allocate_rows(backbone, prototype_count);
    swav->targets = backbone_allocate_rows(backbone, prototype_count);
    size_t prototype_value_count = prototype_count * PROJECTION_DIMENSION;
    swav->prototype_gradient =
        ALLOCATION_LIST_NEW_ALIGNED(allocations, float, prototype_value_count);
}

static void *create_model(const ObjectiveRequest *request) {
    SwavModel *swav = NEW(SwavModel, 1);
    options_bind(OPTIONS, request->settings, &swav->options);
    ProjectionHeadSpec spec = {.hidden_count = swav->options.hidden_count,
                               .output_count = PROJECTION_DIMENSION,
                               .normalizes_hidden = true};
    projection_model_init(&swav->base, pretraining_get_pair_shape(request), spec,
                          &swav->options.common);
    Parameter prototypes = {
        .name = "weight",
        .rank = 2,
        .shape = {swav->options.prototype_count, PROJECTION_DIMENSION},
        .initializer = INITIALIZER_NORMAL,
        .init_scale = 1,
    };
    Parameters *parameters = &swav->base.backbone.parameters;
    swav->prototype_offset = parameters_add(parameters, "head.prototypes", prototypes);
    parameters_allocate(parameters);
    allocate_buffers(swav, request->shape.batch_size);
    return swav;
}

static StateBuffer get_state(void *model) {
    const SwavModel *swav = model;
    return (StateBuffer){.data = swav->queues,
                         .size_bytes = PAIR_VIEW_COUNT * swav->queue_value_count * sizeof(float)};
}

static Matrix normalize_prototypes(SwavModel *swav) {
    float *values = swav->base.backbone.parameters.values + swav->prototype_offset;
    Matrix prototypes = {.data = values,
                         .row_count = swav->options.prototype_count,
                         .column_count = PROJECTION_DIMENSION};
    matrix_normalize_rows(prototypes, values);
    return prototypes;
}

// The queue starts as zeros, and a projection is not zero.
static bool is_queue_full(const SwavModel *swav, const float *queue) {
    const float *oldest_row = queue + swav->queue_value_count - PROJECTION_DIMENSION;
    for (int j = 0; j < PROJECTION_DIMENSION; j++) {
        if (oldest_row[j] != 0) {
            return true;
        }
    }
    return false;
}

// Writes the assignments of one view as the targets of the other, and adds the view to its queue.
static void assign_view(SwavModel *swav, const TrainingBatch *batch, Matrix prototypes,
                        int view_index) {
    int image_count = batch->example_count;
    size_t batch_value_count = (size_t)image_count * PROJECTION_DIMENSION;
    float *queue = swav->queues + view_index * swav->queue_value_count;
    memcpy(queue, swav->base.unit_projections + view_index * batch_value_count,
           batch_value_count * sizeof(float));
    bool uses_queue = batch->epoch >= swav->options.queue_start_epoch && is_queue_full(swav, queue);
    Matrix rows = {.data = queue,
                   .row_count = image_count + (uses_queue ? swav->options.queue_length : 0),
                   .column_count = PROJECTION_DIMENSION};
    matrix_multiply(rows, prototypes, MULTIPLY_A_BT, swav->sinkhorn.scores);
    swav->sinkhorn.row_count = rows.row_count;
    size_t target_offset = (size_t)(1 - view_index) * image_count * prototypes.row_count;
    sinkhorn_assign_rows(&swav->sinkhorn, image_count, swav->targets + target_offset);
    memmove(queue + batch_value_count, queue,
            (swav->queue_value_count - batch_value_count) * sizeof(float));
}

static void backward_prototypes(SwavModel *swav, Matrix logit_gradients, Matrix views,
                                GradientCallback callback) {
    matrix_multiply(logit_gradients, views, MULTIPLY_AT_B, swav->prototype_gradient);
    size_t value_count = (size_t)swav->options.prototype_count * PROJECTION_DIMENSION;
    for (size_t i = 0; i < value_count; i++) {
        swav->prototype_gradient[i] /= swav->base.temperature;
    }
    callback.on_gradient(callback.context, swav->prototype_offset, swav->prototype_gradient,
                         value_count);
}

static bool run_step(void *model, const TrainingBatch *batch, double *loss, Error *error) {
    SwavModel *swav = model;
    if (!projection_model_forward_pairs(&swav->base, batch, error)) {
        return false;
    }
    Matrix prototypes = normalize_prototypes(swav);
    for (int view_index = 0; view_index < PAIR_VIEW_COUNT; view_index++) {
        assign_view(swav, batch, prototypes, view_index);
    }
    Matrix views = projection_model_get_outputs(&swav->base);
    projection_model_compute_logits(&swav->base, views, prototypes, swav->logits);
    *loss = compute_soft_cross_entropy(swav->logits, swav->targets, views.row_count,
                                       prototypes.row_count);

    Matrix logit_gradients = {
        .data = swav->logits, .row_count = views.row_count, .column_count = prototypes.row_count};
    matrix_multiply(logit_gradients, prototypes, MULTIPLY_AB, swav->base.unit_gradients);
    if (batch->epoch >= swav->options.frozen_epoch_count) {
        backward_prototypes(swav, logit_gradients, views, batch->gradient_callback);
    }
    projection_model_backward(&swav->base, batch->gradient_callback);
    return true;
}

static TrainingConfig get_training_config(const Json *settings) {
    TrainingConfig config = pretraining_get_training_config(settings);
    config.warm_up_fraction = WARM_UP_FRACTION;
    return config;
}

static Optimizer *create_optimizer(const Json *settings, Backbone *backbone) {
    LarsConfig config = {.momentum = PRETRAINING_SGD_MOMENTUM,
                         .weight_decay = pretraining_bind_options(settings).weight_decay,
                         .trust_coefficient = LARS_TRUST_COEFFICIENT};
    return lars_create_optimizer(backbone->shape.kernels, &backbone->parameters, config);
}

static void adapt_recipe(Json *settings, int image_count, int) {
    pretraining_limit_setting(settings, "queue", image_count);
}

const PretrainingMethod SWAV_METHOD = {
    .objective =
        {
            .name = "swav",
            .options = OPTIONS,
            .create = create_model,
            .initialize_parameters = projection_model_initialize_parameters,
            .get_backbone = pretraining_get_backbone,
            .run_step = run_step,
            .get_state = get_state,
            .get_outputs = projection_model_get_outputs,
            .destroy = pretraining_destroy_model,
            .count_macs = pretraining_count_pair_macs,
        },
    .display_name = "SwAV",
    .summary = "a ResNet trained to predict one view's prototypes from the other view",
    .recipes = {[RECIPE_PAPER] = PAPER_RECIPE, [RECIPE_SHORT] = SHORT_RECIPE},
    .short_recipe_image_count = 800'000,
    .adapt_recipe = adapt_recipe,
    .augmentation = AUGMENTATION_STRONG,
    .get_training_config = get_training_config,
    .create_optimizer = create_optimizer,
};
