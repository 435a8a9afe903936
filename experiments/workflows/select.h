// Selects rows to label from the user's arrays or .npy files.
#pragma once

#include "al/selection/selection.h"
#include "experiments/selection/array_files.h"
#include "experiments/workflows/arguments.h"

typedef struct [[gnu::designated_init]] {
    const char *strategy;
    int budget;
    ArrayPaths paths;
    const InputArrays *arrays; // in place of `paths`; or nullptr
    int class_count;           // 0 infers it from the probabilities or the labels
    StringArray assignments;   // to the strategy's options, "learner" or "clustering"
    int seed;
} SelectRequest;

[[nodiscard]] Selection *workflow_select_rows(const SelectRequest *request, Error *error);
