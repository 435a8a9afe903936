// The pool source whose features, and optionally probabilities, are arrays of the caller's.
#pragma once

#include "core/formats/array.h"
#include "experiments/selection/round.h"

// The caller initializes the first three members, which are borrowed.
typedef struct [[gnu::designated_init]] {
    Matrix features;            // {} if there are none
    const Array *probabilities; // n x class_count, or sample_count x n x class_count; or nullptr
    RoundPool fallback;         // a learner on the embedding, for what the arrays do not contain
    float *mean_probabilities;  // computed on first use
} ArrayPool;

// The result borrows `array_pool`.
RoundPool array_pool_get_view(ArrayPool *array_pool);
void array_pool_deinit(ArrayPool *array_pool);
