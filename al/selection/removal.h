// MiSAL's removal: within each class, a strategy selects labeled rows to remove.
#pragma once

#include "al/selection/strategy.h"

// max(1, floor(fraction * labeled_count / class_count)).
int removal_get_count_per_class(double fraction, int labeled_count, int class_count);

// The strategy receives each class's labeled rows as a pool without labels. The last row of a class
// is never removed. `request->budget` is ignored, and the result has no diagnostics or state.
[[nodiscard]] Selection *removal_select(const SelectionRequest *request, double fraction,
                                        Error *error);
