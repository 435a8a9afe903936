// What the strategies that are built on herding share.
#pragma once

#include "al/selection/strategy.h"

// Runs herding_select on the request's pool. `points` and `weights` have one row for each of its
// rows.
void select_by_herding(const SelectionRequest *request, Matrix points, const float *weights,
                       double length_scale, int *selected_indices);

// For each row, 1 - margin of its probabilities at `temperature`, or 0 if it is labeled. All
// weights are 1 without a model or labels, or if all would be 0. `request->allocations` owns the
// result.
[[nodiscard]] float *compute_uncertainty_weights(const SelectionRequest *request,
                                                 double temperature, Error *error);
