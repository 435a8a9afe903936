// One round of selection: shows a strategy the pool, and returns what it selects. Experiments,
// selection from arrays and queries on the user's images all call select_round_batch.
#pragma once

#include "al/selection/strategy.h"
#include "experiments/learners/learner.h"

// See dataset_pool.h and array_pool.h.
typedef struct [[gnu::designated_init]] {
    Pool pool; // select_round_batch adds the candidates, `rng` and `source.run_program`
    uint64_t seed;
    const LearnerConfig *learner; // behind the probabilities; nullptr if they are an input
} RoundPool;

typedef struct [[gnu::designated_init]] {
    const StrategyConfig *strategy;
    int round_number; // from 1; selects the random stream
    int budget;
    const StrategyState *previous_state; // or nullptr
    double removed_fraction;             // above 0, labeled rows are selected for removal
    const int *excluded_indices;         // unlabeled rows that are no candidates
    int excluded_count;
    bool is_label_order_unknown; // the strategy then sees the labeled rows shuffled
} RoundRequest;

[[nodiscard]] Selection *select_round_batch(RoundPool round_pool, const RoundRequest *request,
                                            Error *error);

// Fails if the learner cannot provide the strategy's inputs.
[[nodiscard]] bool round_check_inputs(const StrategyConfig *strategy, const LearnerConfig *learner,
                                      Error *error);
// The StrategyInput flags of the strategy, and the learner's if the strategy uses the learner.
unsigned round_get_required_inputs(const StrategyConfig *strategy, const LearnerConfig *learner);
// Extends `key` by the strategy's options, its algorithm version, and the scripts that it names.
Hash round_extend_key_by_strategy(Hash key, const StrategyConfig *strategy);

// Logs a limit on the candidates, and a fallback to random selection.
void round_log_diagnostics(const Selection *selection);
