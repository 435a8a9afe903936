#include "nn/train/lars.h"

#include <assert.h>
#include <math.h>

#include "nn/kernels/rows.h"
#include "nn/train/sgd.h"

// The values that one thread updates at a time.
static constexpr size_t CHUNK_SIZE = 1 << 12;

typedef struct {
    Optimizer base;
    const RowKernels *kernels;
    const Parameters *parameters;
    LarsConfig config;
    Optimizer *sgd; // without weight decay; it receives the scaled gradients
    GradientCallback sgd_callback;
    double learning_rate;
} LarsOptimizer;

static double compute_norm(const LarsOptimizer *lars, const float *values, size_t value_count) {
    return sqrt((double)lars->kernels->compute_dot_product(values, values, (int)value_count));
}

static float compute_gradient_scale(const LarsOptimizer *lars, const Parameter *tensor,
                                    const float *gradient) {
    if (tensor->rank == 1) {
        return 1;
    }
    const float *weights = lars->parameters->values + tensor->offset;
    double weight_norm = compute_norm(lars, weights, tensor->element_count);
    double update_norm = compute_norm(lars, gradient, tensor->element_count) +
                         lars->config.weight_decay * weight_norm;
    double max_step_norm = lars->config.trust_coefficient * weight_norm;
    double step_norm = lars->learning_rate * update_norm;
    return weight_norm > 0 && step_norm > max_step_norm ? (float)(max_step_norm / step_norm) : 1;
}

static void update_tensor(const LarsOptimizer *lars, const Parameter *tensor,
                          const float *gradient) {
    float scale = compute_gradient_scale(lars, tensor, gradient);
    float weight_decay = (float)lars->config.weight_decay;
    const float *weights = lars->parameters->values + tensor->offset;
#pragma omp parallel for schedule(static) if (tensor->element_count > CHUNK_SIZE)
    for (size_t first = 0; first < tensor->element_count; first += CHUNK_SIZE) {
        size_t value_count = MIN(CHUNK_SIZE, tensor->element_count - first);
        float scaled_gradient[CHUNK_SIZE];
#pragma omp simd
        for (size_t i = 0; i < value_count; i++) {
            scaled_gradient[i] = scale * (gradient[first + i] + weight_decay * weights[first + i]);
        }
        lars->sgd_callback.on_gradient(lars->sgd_callback.context, tensor->offset + first,
                                       scaled_gradient, value_count);
    }
}

static void apply_update(void *context, size_t offset, const float *gradient, size_t value_count) {
    const LarsOptimizer *lars = context;
    for (int i = 0; i < lars->parameters->tensor_count; i++) {
        const Parameter *tensor = &lars->parameters->tensors[i];
        if (tensor->offset >= offset && tensor->offset < offset + value_count) {
            assert(tensor->offset + tensor->element_count <= offset + value_count);
            update_tensor(lars, tensor, gradient + (tensor->offset - offset));
        }
    }
}

static GradientCallback begin_step(Optimizer *optimizer, double learning_rate) {
    LarsOptimizer *lars = (LarsOptimizer *)optimizer;
    lars->learning_rate = learning_rate;
    lars->sgd_callback = optimizer_begin_step(lars->sgd, learning_rate);
    return (GradientCallback){.on_gradient = apply_update, .context = lars};
}

static StateBuffer get_state(Optimizer *optimizer) {
    return optimizer_get_state(((LarsOptimizer *)optimizer)->sgd);
}

static void destroy_optimizer(Optimizer *optimizer) {
    optimizer_destroy(((LarsOptimizer *)optimizer)->sgd);
    free(optimizer);
}

static const OptimizerType LARS_TYPE = {
    .begin_step = begin_step,
    .get_state = get_state,
    .destroy = destroy_optimizer,
};

Optimizer *lars_create_optimizer(const Kernels *kernels, Parameters *parameters,
                                 LarsConfig config) {
    OWNED(Optimizer) *sgd =
        sgd_create_optimizer(kernels, parameters, (SgdConfig){.momentum = config.momentum});
    LarsOptimizer *lars = NEW(LarsOptimizer, 1);
    *lars = (LarsOptimizer){
        .base = {.type = &LARS_TYPE},
        .kernels = row_kernels_get_current(),
        .parameters = parameters,
        .config = config,
        .sgd = TAKE(sgd),
    };
    return &lars->base;
}
