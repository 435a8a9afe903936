// Approximate nearest neighbors, in near-linear time.
#pragma once

#include "al/algorithms/neighbors.h"

// For each point, its `k` nearest others among the cells (cell_partition.h) that are nearest to its
// own. `k` is less than the point count. A neighbor's column is its row. The caller frees the
// result.
Neighbor *neighbors_find_approximate(Matrix points, int k);
