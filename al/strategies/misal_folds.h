// Cross-validation folds and removal arms, which MiSAL's two regime tests share.
#pragma once

#include "al/selection/strategy.h"

typedef struct {
    Pool training_pool; // its labeled set excludes the validation rows
    const int *validation_indices;
    const int *validation_labels;
    int validation_count;
    Rng rng;
    AllocationList allocations;
} Fold;

// max(1, floor(validation_fraction * labeled_count)).
int fold_get_validation_count(double validation_fraction, int labeled_count);

// Folds with the same `rng` and `validation_count` have disjoint validation rows.
void fold_init(Fold *fold, const Pool *pool, Rng rng, int validation_count, int fold_index);
void fold_deinit(Fold *fold);

typedef struct [[gnu::designated_init]] {
    const int *removed_indices; // rows of the fold's labeled set
    int removed_count;
    const int *predicted_indices;
    int predicted_count;
    FitLearner learner;
} ArmRequest;

// Trains on the fold's labeled set without the removed rows, and returns the predicted labels,
// which the caller frees. Through the seed, all arms share their initial weights and random
// streams.
[[nodiscard]] int *fold_predict_labels(const Fold *fold, const ArmRequest *request, Error *error);
