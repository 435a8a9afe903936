// Greedy k-center: repeatedly selects the candidate that is farthest from the centers so far.
#pragma once

#include "nn/math/matrix.h"

// `center_count` is at least 1. All indices are rows of `points`.
void k_center_select(Matrix points, const int *center_indices, int center_count,
                     const int *candidate_indices, int candidate_count, int budget,
                     int *selected_indices);
