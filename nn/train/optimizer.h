// The optimizer interface. An update is fused into the backward pass: each part of the parameters
// is updated when its gradient arrives, so no whole gradient is stored.
#pragma once

#include "core/base/memory.h"
#include "nn/models/parameters.h"

// Mutable memory that a checkpoint saves and restores.
typedef struct {
    void *data;
    size_t size_bytes;
} StateBuffer;

typedef struct Optimizer Optimizer;

typedef struct [[gnu::designated_init]] {
    // Returns the callback that applies one step's update.
    GradientCallback (*begin_step)(Optimizer *optimizer, double learning_rate);
    // Everything that one step passes to the next.
    StateBuffer (*get_state)(Optimizer *optimizer);
    void (*destroy)(Optimizer *optimizer);
} OptimizerType;

// The first member of each implementation's struct.
struct Optimizer {
    const OptimizerType *type;
};

// Call it once before each backward pass.
static inline GradientCallback optimizer_begin_step(Optimizer *optimizer, double learning_rate) {
    return optimizer->type->begin_step(optimizer, learning_rate);
}

static inline StateBuffer optimizer_get_state(Optimizer *optimizer) {
    return optimizer->type->get_state(optimizer);
}

static inline void optimizer_destroy(Optimizer *optimizer) {
    if (optimizer) {
        optimizer->type->destroy(optimizer);
    }
}
DEFINE_CLEANUP(Optimizer, optimizer_destroy)
