// Applies the ResNet backbone of a saved model, for the learners that save one.
#pragma once

#include "experiments/learners/learner.h"

// The features of all images of `request`, or nullptr. They lie in `allocations`, and `features` is
// a view of them.
[[nodiscard]] float *saved_backbone_extract_features(const LoadRequest *request,
                                                     AllocationList *allocations, Matrix *features,
                                                     Error *error);
