// The model from which a pretraining such as SCAN starts: a file that the user names, or another
// pretraining, whose model is in the cache.
#pragma once

#include "experiments/models/pretraining_plan.h"

// Resolves the option "base" of `plan->request`, and sets `base_plan` or `base_path`, and
// `base_key`. The base determines the stem, the architecture and the size in `plan->settings`.
[[nodiscard]] bool pretraining_base_resolve(PretrainingPlan *plan, Error *error);

// Loads the base's weights, which must have been trained, into `backbone`.
[[nodiscard]] bool pretraining_base_load_weights(const PretrainingPlan *plan, Backbone *backbone,
                                                 Error *error);

// The nearest neighbors of the training images, whose features are `images`. `allocations` owns the
// result.
NeighborTable pretraining_base_find_neighbors(const PretrainingPlan *plan, ImageFeatures images,
                                              AllocationList *allocations);
