// Adam, as torch.optim.Adam.
#pragma once

#include "nn/train/optimizer.h"

typedef struct [[gnu::designated_init]] {
    double beta1;        // the decay of the gradient's first moment
    double beta2;        // the decay of its second moment
    double weight_decay; // added to the gradient, unlike AdamW's
} AdamConfig;

// `parameters` must be allocated, and must outlive the optimizer. Threads may update disjoint
// parts concurrently.
Optimizer *adam_create_optimizer(Parameters *parameters, AdamConfig config);
