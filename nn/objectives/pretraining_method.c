#include "nn/objectives/pretraining_method.h"

#include <assert.h>

#include "nn/train/adam.h"
#include "nn/train/sgd.h"

static constexpr double LEARNING_RATE_DECAY_FACTOR = 1000;
static constexpr double QUICK_START_WARM_UP_FRACTION = 0.05;

static const Option COMMON_OPTIONS[] = {
    PRETRAINING_SCHEDULE_OPTIONS,
    PRETRAINING_PROJECTION_OPTIONS,
    PRETRAINING_INPUT_OPTIONS,
    {},
};

PretrainingOptions pretraining_bind_options(const Json *settings) {
    PretrainingOptions options = {.recipe = RECIPE_UNSET};
    options_bind(COMMON_OPTIONS, settings, &options);
    return options;
}

void pretraining_limit_setting(Json *settings, const char *key, int max_value) {
    json_set(settings, key, json_create_number(MIN(json_get_int(settings, key), max_value)));
}

TrainingConfig pretraining_get_training_config(const Json *settings) {
    PretrainingOptions options = pretraining_bind_options(settings);
    return (TrainingConfig){
        .epoch_count = options.epoch_count,
        .batch_size = options.batch_size,
        .initial_learning_rate = options.learning_rate,
        .final_learning_rate = options.learning_rate / LEARNING_RATE_DECAY_FACTOR,
        .warm_up_fraction = options.quick_start ? QUICK_START_WARM_UP_FRACTION : 0,
    };
}

Optimizer *pretraining_create_sgd(const Json *settings, Backbone *backbone) {
    SgdConfig config = {.momentum = PRETRAINING_SGD_MOMENTUM,
                        .weight_decay = pretraining_bind_options(settings).weight_decay};
    return sgd_create_optimizer(backbone->shape.kernels, &backbone->parameters, config);
}

Optimizer *pretraining_create_adam(const Json *settings, Backbone *backbone) {
    AdamConfig config = {.beta1 = 0.9,
                         .beta2 = 0.999,
                         .weight_decay = pretraining_bind_options(settings).weight_decay};
    return adam_create_optimizer(&backbone->parameters, config);
}

Backbone *pretraining_get_backbone(void *model) {
    return model;
}

void pretraining_initialize_parameters(void *model, Rng rng) {
    parameters_initialize_values(&pretraining_get_backbone(model)->parameters, rng);
}

void pretraining_destroy_model(void *model) {
    if (!model) {
        return;
    }
    backbone_deinit(pretraining_get_backbone(model));
    free(model);
}

bool pretraining_load_view(const TrainingBatch *batch, const int *ids, int view_index,
                           float *images, Error *error) {
    assert(batch->example_count <= PRETRAINING_MAX_BATCH_SIZE);
    Rng streams[PRETRAINING_MAX_BATCH_SIZE];
    for (int i = 0; i < batch->example_count; i++) {
        streams[i] = rng_derive_by_index(batch->streams[i], view_index);
    }
    return batch->images.fill(batch->images.context, ids, batch->example_count, streams, images,
                              error);
}

float *pretraining_get_image(const Backbone *backbone, int image_index) {
    ResNetShape shape = backbone->shape;
    return backbone->images +
           (size_t)image_index * shape.image_size * shape.image_size * shape.channel_count;
}

ResNetShape pretraining_get_pair_shape(const ObjectiveRequest *request) {
    ResNetShape shape = request->shape;
    shape.batch_size *= PAIR_VIEW_COUNT;
    return shape;
}

bool pretraining_forward_pairs(Backbone *backbone, const TrainingBatch *batch,
                               const int *second_ids, Error *error) {
    float *second_views = pretraining_get_image(backbone, batch->example_count);
    if (!pretraining_load_view(batch, batch->ids, 0, backbone->images, error) ||
        !pretraining_load_view(batch, second_ids, 1, second_views, error)) {
        return false;
    }
    resnet_forward(backbone->resnet, backbone->images, PAIR_VIEW_COUNT * batch->example_count,
                   backbone->features);
    return true;
}

double pretraining_count_pair_macs(const ObjectiveRequest *request) {
    return PAIR_VIEW_COUNT * TRAINING_PASS_COUNT *
           resnet_count_macs(pretraining_get_pair_shape(request));
}
