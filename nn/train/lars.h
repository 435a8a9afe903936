// LARS (You et al., 2017) with clipping: SGD with momentum, in which the learning rate of a weight
// tensor w with gradient g is at most trust_coefficient * |w| / (|g| + weight_decay * |w|). Biases
// and batch norms get plain SGD.
#pragma once

#include "nn/kernels/kernels.h"
#include "nn/train/optimizer.h"

typedef struct [[gnu::designated_init]] {
    double momentum;
    double weight_decay;
    double trust_coefficient;
} LarsConfig;

// `parameters` must be allocated, and must outlive the optimizer. Each gradient that it receives
// must consist of whole tensors. Its state is the velocity.
Optimizer *lars_create_optimizer(const Kernels *kernels, Parameters *parameters, LarsConfig config);
