// Recomputes the tasks of one strategy. Each rerun increments the strategy's generation in the
// store. The keys of its selections and scores include that, so no earlier step is reused, and a
// rerun resumes and is sharded as any other run.
#pragma once

#include "experiments/runner/experiment.h"

// 0 if the strategy was never rerun in this store.
[[nodiscard]] bool rerun_read_generation(const Store *store, const StrategyConfig *strategy,
                                         int *generation, Error *error);
// `key` itself in generation 0.
Hash rerun_extend_key(Hash key, int generation);

// Sets `is_rerun` of the tasks with this strategy label, and fails if there are none. Writes
// nothing.
[[nodiscard]] bool rerun_mark_tasks(Experiment *experiment, const char *strategy_label,
                                    Error *error);
// Archives the report, and removes the records of the marked tasks.
[[nodiscard]] bool rerun_discard_marked_tasks(Experiment *experiment, Error *error);
