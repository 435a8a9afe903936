// Expands a config into tasks, and computes the key of each. Only experiment_create calls it.
#pragma once

#include "experiments/runner/experiment.h"

// Allocates `plan` and `tasks`.
void planner_begin(Experiment *experiment);
// `pipelines` are those of the point: [data set][embedding]. Fails if a budget exceeds a pool, or
// if two removal budgets remove equally many labels.
[[nodiscard]] bool planner_add_point(Experiment *experiment, const GridPoint *point,
                                     Pipeline *const *pipelines, Error *error);
// Removes the duplicates from `tasks`, and sorts it.
void planner_finish(Experiment *experiment);
