// A view of a subset of a pool's rows, which is itself a pool.
#pragma once

#include "al/selection/pool.h"

// It must not be moved after subpool_init, because `pool` points into it.
typedef struct {
    Pool pool;
    const Pool *parent;
    const int *parent_indices; // for each row of `pool`
    PoolCache cache;
    // Optional, and set by the caller: the results of fit_predict for all subpools of one parent.
    PoolCache *predictions;
} Subpool;

// The rows are the parent's labeled rows in their order, if `include_labeled`, and then
// `candidate_indices` in ascending order. Borrows `parent`.
void subpool_init(Subpool *subpool, const Pool *parent, const int *candidate_indices,
                  int candidate_count, bool include_labeled);
void subpool_deinit(Subpool *subpool);

// Converts rows of the subpool to rows of its parent. The two arrays may be the same.
void subpool_map_to_parent(const Subpool *subpool, const int *row_indices, int row_count,
                           int *parent_indices);
