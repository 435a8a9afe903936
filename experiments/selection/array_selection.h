// Selection from arrays in memory, without a data set.
#pragma once

#include "experiments/selection/input_arrays.h"
#include "experiments/selection/round.h"

// Up to this size, a selection uses one thread unless the context has a thread count: on a busy
// machine, OpenMP's barriers would take far longer than the work.
constexpr int MAX_SERIAL_SELECTION_ROW_COUNT = 256;

// All members are borrowed.
typedef struct [[gnu::designated_init]] {
    const StrategyConfig *strategy;
    const LearnerConfig *learner;       // nullptr for the default linear probe
    const ClusteringConfig *clustering; // nullptr for the defaults
    int class_count;                    // 0 infers it from the probabilities or the labels
    int budget;
    uint64_t seed;
} ArraySelectionConfig;

[[nodiscard]] Selection *select_from_arrays(const InputArrays *arrays,
                                            const ArraySelectionConfig *config, Error *error);
