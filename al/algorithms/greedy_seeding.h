// Greedy k-means++ seeding, as in scikit-learn. For each center it draws 2 + floor(ln k) trials in
// proportion to their squared distance from the centers so far, and keeps the one that lowers the
// inertia most.
#pragma once

#include "al/algorithms/neighbors.h"
#include "core/base/random.h"

// Writes `center_count` rows of `points` to `centers`; a row repeats only if there are too few
// distinct ones. Returns each point's nearest center, which the caller frees.
Neighbor *greedy_seeding_select_centers(Matrix points, int center_count, Rng rng, float *centers);
