// Exact nearest neighbors.
#pragma once

#include "nn/math/distance_index.h"

typedef struct {
    int column; // a position among the points that were searched
    float squared_distance;
} Neighbor;

// For each query, its `k` nearest points in ascending order of distance, and then of column. There
// must be that many. With `exclude_self`, the queries are the first points, and no point is its own
// neighbor. The caller frees the result.
Neighbor *neighbors_find_nearest(RowSet points, RowSet queries, int k, bool exclude_self);

// Replaces a query's entry in `nearest` if one of `points` is nearer, or as near with a lower
// index. Entries and their columns are indexed by matrix row. Both sets have ascending
// `row_indices`.
void neighbors_update_nearest(RowSet points, RowSet queries, Neighbor *nearest);
double neighbors_sum_distances(const Neighbor *neighbors, int neighbor_count);

// The squared distance from each row of `matrix` to the nearest of `center_indices`; infinite if
// `center_count` is 0. The caller frees the result.
float *neighbors_compute_min_distances(Matrix matrix, const int *center_indices, int center_count);

// The minimum positive squared distance between two of `points`; infinite if there is none.
float neighbors_find_min_positive_distance(RowSet points);
