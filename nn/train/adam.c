#include "nn/train/adam.h"

#include <math.h>

#include "nn/kernels/rows.h"

static constexpr size_t CHUNK_SIZE = 1 << 12;
static constexpr size_t MAX_SERIAL_VALUE_COUNT = 1 << 17;

// One block of memory, which a checkpoint stores as it is.
typedef struct {
    int64_t step_count;
    float moments[]; // all first moments, then all second moments
} AdamState;

typedef struct {
    Optimizer base;
    const RowKernels *kernels;
    Parameters *parameters;
    AdamConfig config;
    AdamState *state;
    AdamUpdateArgs args;
} AdamOptimizer;

static size_t get_state_bytes(const Parameters *parameters) {
    return sizeof(AdamState) + 2 * parameters->value_count * sizeof(float);
}

// `value_count` is at most CHUNK_SIZE.
static void update_chunk(const AdamOptimizer *adam, size_t offset, const float *gradient,
                         size_t value_count) {
    float *weights = adam->parameters->values + offset;
    float weight_decay = (float)adam->config.weight_decay;
    float decayed_gradient[CHUNK_SIZE];
    if (weight_decay > 0) {
#pragma omp simd
        for (size_t i = 0; i < value_count; i++) {
            decayed_gradient[i] = gradient[i] + weight_decay * weights[i];
        }
        gradient = decayed_gradient;
    }
    float *first_moments = adam->state->moments + offset;
    float *second_moments = first_moments + adam->parameters->value_count;
    adam->kernels->apply_adam_update(&adam->args, gradient, (int)value_count, weights,
                                     first_moments, second_moments);
}

static void apply_update(void *context, size_t offset, const float *gradient, size_t value_count) {
    // A small update enters no parallel region, which would cost as much as the update.
    if (value_count <= MAX_SERIAL_VALUE_COUNT) {
        for (size_t first = 0; first < value_count; first += CHUNK_SIZE) {
            update_chunk(context, offset + first, gradient + first,
                         MIN(CHUNK_SIZE, value_count - first));
        }
        return;
    }
#pragma omp parallel for schedule(static)
    for (size_t first = 0; first < value_count; first += CHUNK_SIZE) {
        update_chunk(context, offset + first, gradient + first,
                     MIN(CHUNK_SIZE, value_count - first));
    }
}

static GradientCallback begin_step(Optimizer *optimizer, double learning_rate) {
    AdamOptimizer *adam = (AdamOptimizer *)optimizer;
    adam->state->step_count++;
    double step_count = (double)adam->state->step_count;
    // The moments start at 0, so each is divided by 1 - beta^step_count.
    adam->args = (AdamUpdateArgs){
        .beta1 = (float)adam->config.beta1,
        .beta2 = (float)adam->config.beta2,
        .step_size = (float)(learning_rate / (1 - pow(adam->config.beta1, step_count))),
        .second_moment_correction = (float)(1 / (1 - pow(adam->config.beta2, step_count))),
    };
    return (GradientCallback){.on_gradient = apply_update, .context = adam};
}

static StateBuffer get_state(Optimizer *optimizer) {
    const AdamOptimizer *adam = (const AdamOptimizer *)optimizer;
    return (StateBuffer){.data = adam->state, .size_bytes = get_state_bytes(adam->parameters)};
}

static void destroy_optimizer(Optimizer *optimizer) {
    AdamOptimizer *adam = (AdamOptimizer *)optimizer;
    free(adam->state);
    free(adam);
}

static const OptimizerType ADAM_TYPE = {
    .begin_step = begin_step,
    .get_state = get_state,
    .destroy = destroy_optimizer,
};

Optimizer *adam_create_optimizer(Parameters *parameters, AdamConfig config) {
    AdamOptimizer *adam = NEW(AdamOptimizer, 1);
    *adam = (AdamOptimizer){
        .base = {.type = &ADAM_TYPE},
        .kernels = row_kernels_get_current(),
        .parameters = parameters,
        .config = config,
        .state = memory_allocate_zeroed(1, get_state_bytes(parameters)),
    };
    return &adam->base;
}
