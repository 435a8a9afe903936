// The accuracy of a model. This is the only function of this layer that receives hidden labels.
#pragma once

#include "experiments/learners/learner_state.h"

typedef struct [[gnu::designated_init]] {
    const int *labels; // for each image id; an image with NO_LABEL is not counted
    const int *test_ids;
    int test_count;
} GroundTruth;

// Evaluates on the test images, or on the unlabeled pool rows if there are none or the learner
// tests_on_pool. `accuracy` is NaN without training examples or without images to evaluate on.
[[nodiscard]] bool evaluation_compute_accuracy(LearnerState *state, GroundTruth truth,
                                               double *accuracy, Error *error);
