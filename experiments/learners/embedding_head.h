// The members of Learner that all learners share whose HeadModel reads the embedding. Such a
// learner has INPUT_EMBEDDING in its required_inputs.
#pragma once

#include "experiments/learners/head_model.h"

[[nodiscard]] bool embedding_head_extract_features(LearnerModel *model, FeatureProvider *provider,
                                                   ExampleSet examples, AllocationList *allocations,
                                                   Matrix *features, Error *error);
[[nodiscard]] bool embedding_head_save(const SaveRequest *request, Error *error);
[[nodiscard]] bool embedding_head_load_features(const LoadRequest *request,
                                                AllocationList *allocations, Matrix *features,
                                                Error *error);
