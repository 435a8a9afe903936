// A multilayer perceptron with two hidden layers and leaky ReLUs, with the buffers of one batch.
//
// Its matrix products are too small to parallelize individually. Instead each thread runs whole
// passes on a range of rows, and threads synchronize only before mlp_compute_weight_gradients. The
// results do not depend on the thread count.
//
// A level indexes the activations: level 0 is the input, and level i + 1 is the output of layer i.
#pragma once

#include "core/base/memory.h"
#include "nn/kernels/kernels.h"
#include "nn/kernels/rows.h"
#include "nn/models/linear.h"

constexpr int MLP_LAYER_COUNT = 3;
constexpr int MLP_OUTPUT_LEVEL = MLP_LAYER_COUNT;

typedef struct {
    AllocationList allocations;
    const Kernels *kernels;
    const RowKernels *row_kernels;
    Parameters parameters;
    Linear layers[MLP_LAYER_COUNT];
    // Each layer's weight, packed as the right GEMM operand of the forward pass.
    float *forward_weights[MLP_LAYER_COUNT];
    // The same for the backward pass.
    float *backward_weights[MLP_LAYER_COUNT];
    float *weight_gradients[MLP_LAYER_COUNT];
    // The row stride at each level. Rows are padded with zeros.
    size_t strides[MLP_LAYER_COUNT + 1];
    float *activations[MLP_LAYER_COUNT + 1];
    // The loss's gradient at each level, with respect to the value before the leaky ReLU.
    float *deltas[MLP_LAYER_COUNT + 1];
    float *tangent_scratch;
} Mlp;

typedef struct [[gnu::designated_init]] {
    int input_count;
    int hidden_count;
    int output_count;
    int max_row_count;
} MlpShape;

// Initializes the weights from N(0, 0.02^2), and the biases to 0.
void mlp_init(Mlp *mlp, MlpShape shape, Rng rng);
void mlp_deinit(Mlp *mlp);
// Call it after changing the parameters outside mlp_compute_weight_gradients.
void mlp_pack_weights(Mlp *mlp);

static inline float *mlp_get_activation(const Mlp *mlp, int level, int row) {
    return mlp->activations[level] + row * mlp->strides[level];
}

static inline float *mlp_get_delta(const Mlp *mlp, int level, int row) {
    return mlp->deltas[level] + row * mlp->strides[level];
}

// Computes the activations of all levels from those of level 0.
void mlp_forward(Mlp *mlp, Range rows);
// Computes the deltas down to `min_level` from those of MLP_OUTPUT_LEVEL.
void mlp_backward(Mlp *mlp, Range rows, int min_level);
// For rows whose input has been replaced by a direction v after both passes: replaces their hidden
// activations by the directional derivatives along v. mlp_compute_weight_gradients then yields the
// gradient of v . (input gradient).
void mlp_forward_tangent(Mlp *mlp, Range rows);
// Passes the gradient over the first `row_count` rows to `callback`, which may update the
// parameters. Only the first `bias_row_count` rows contribute to the biases' gradient. Every thread
// of the OpenMP team must call it; it has no barrier at either end.
void mlp_compute_weight_gradients(Mlp *mlp, int row_count, int bias_row_count,
                                  GradientCallback callback);
