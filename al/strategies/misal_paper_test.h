// MiSAL's Algorithm 1 as published. It removes labeled rows with a low-budget strategy, with a
// high-budget one and at random, and finds which removal lowers cross-validated accuracy most.
#pragma once

#include "al/selection/strategy.h"

// The low, high and random removals.
constexpr int REMOVAL_ARM_COUNT = 3;

typedef struct {
    const StrategyConfig *low_removal_strategy;
    const StrategyConfig *high_removal_strategy;
    double removal_fraction;    // of the labeled set
    double validation_fraction; // of the labeled set, in each fold
    int max_fold_count;
} PaperTest;

// Sets the regime in `selection->state`, and writes the arms' accuracies to its diagnostics.
[[nodiscard]] bool paper_test_run(const PaperTest *test, const SelectionRequest *request,
                                  FitLearner learner, Selection *selection, Error *error);
