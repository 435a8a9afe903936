// The simulated annotator: the only path from a data set's hidden labels to a learner or a
// strategy.
#pragma once

#include "experiments/learners/learner_state.h"

// All members are borrowed. `provider` has the pool, and was created for `dataset`.
typedef struct [[gnu::designated_init]] {
    const Dataset *dataset;
    Trainer *trainer;
    FeatureProvider *provider;
} Oracle;

// Reveals the labels of the pool rows `row_indices` to the learner.
[[nodiscard]] LearnerState *oracle_label_rows(const Oracle *oracle, const int *row_indices,
                                              int row_count, Error *error);
// The same for the seed's first `row_count` random rows. A larger set extends a smaller one.
[[nodiscard]] LearnerState *oracle_label_initial_rows(const Oracle *oracle, int row_count,
                                                      Error *error);
// Passes the test labels to the evaluator; see evaluation_compute_accuracy.
[[nodiscard]] bool oracle_evaluate_accuracy(const Oracle *oracle, LearnerState *state,
                                            double *accuracy, Error *error);
