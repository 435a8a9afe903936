#include "nn/train/sgd.h"

// The values that one thread updates at a time.
static constexpr size_t CHUNK_SIZE = 1 << 12;

typedef struct {
    Optimizer base;
    const Kernels *kernels;
    Parameters *parameters;
    float *velocity;
    SgdUpdateArgs args;
} SgdOptimizer;

static void apply_update(void *context, size_t offset, const float *gradient, size_t value_count) {
    const SgdOptimizer *sgd = context;
#pragma omp parallel for schedule(static) if (value_count > CHUNK_SIZE)
    for (size_t first = 0; first < value_count; first += CHUNK_SIZE) {
        sgd->kernels->apply_sgd_update(&sgd->args, sgd->parameters->values + offset + first,
                                       sgd->velocity + offset + first, gradient + first,
                                       MIN(CHUNK_SIZE, value_count - first));
    }
}

static GradientCallback begin_step(Optimizer *optimizer, double learning_rate) {
    SgdOptimizer *sgd = (SgdOptimizer *)optimizer;
    sgd->args.learning_rate = (float)learning_rate;
    return (GradientCallback){.on_gradient = apply_update, .context = sgd};
}

static StateBuffer get_state(Optimizer *optimizer) {
    const SgdOptimizer *sgd = (const SgdOptimizer *)optimizer;
    return (StateBuffer){.data = sgd->velocity,
                         .size_bytes = sgd->parameters->value_count * sizeof(float)};
}

static void destroy_optimizer(Optimizer *optimizer) {
    SgdOptimizer *sgd = (SgdOptimizer *)optimizer;
    free(sgd->velocity);
    free(sgd);
}

static const OptimizerType SGD_TYPE = {
    .begin_step = begin_step,
    .get_state = get_state,
    .destroy = destroy_optimizer,
};

Optimizer *sgd_create_optimizer(const Kernels *kernels, Parameters *parameters, SgdConfig config) {
    size_t value_count = parameters->value_count;
    float *velocity = memory_allocate_aligned(value_count * sizeof(float));
    // In parallel, because the first write to each page faults.
#pragma omp parallel for schedule(static)
    for (size_t first = 0; first < value_count; first += CHUNK_SIZE) {
        memset(velocity + first, 0, MIN(CHUNK_SIZE, value_count - first) * sizeof(float));
    }
    SgdOptimizer *sgd = NEW(SgdOptimizer, 1);
    *sgd = (SgdOptimizer){
        .base = {.type = &SGD_TYPE},
        .kernels = kernels,
        .parameters = parameters,
        .velocity = velocity,
        .args = {.momentum = (float)config.momentum,
                 .weight_decay = (float)config.weight_decay,
                 .use_nesterov = config.use_nesterov},
    };
    return &sgd->base;
}
