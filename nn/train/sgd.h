// Stochastic gradient descent with momentum and weight decay, as torch.optim.SGD.
#pragma once

#include "nn/kernels/kernels.h"
#include "nn/train/optimizer.h"

typedef struct [[gnu::designated_init]] {
    double momentum;
    double weight_decay;
    bool use_nesterov;
} SgdConfig;

// `parameters` must be allocated, and must outlive the optimizer. Its state is the velocity.
Optimizer *sgd_create_optimizer(const Kernels *kernels, Parameters *parameters, SgdConfig config);
