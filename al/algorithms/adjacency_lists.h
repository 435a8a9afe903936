// A directed graph in which point x has an edge to point n if their squared distance may be below a
// threshold that belongs to n. It is built during a scan that visits each pair once. Lists are
// delta-encoded, which takes little more than a byte for each edge.
#pragma once

#include "nn/math/distance_index.h"

// {} is a valid value with no rows.
typedef struct {
    struct AdjacencyRow *rows;
    int row_count;
    size_t allocated_bytes;
    size_t max_bytes;
    bool is_building; // between adjacency_lists_init and adjacency_lists_finish
    bool is_complete; // finished without exceeding `max_bytes`
} AdjacencyLists;

AdjacencyLists adjacency_lists_init(int row_count, size_t max_bytes);
// `block` is from a SCAN_UPPER_TRIANGLE scan. `thresholds` has one value for each point.
void adjacency_lists_add_block(AdjacencyLists *lists, const RowKernels *kernels,
                               const DistanceBlock *block, const float *thresholds);
// Releases the rows if they exceeded `max_bytes`.
void adjacency_lists_finish(AdjacencyLists *lists);
void adjacency_lists_deinit(AdjacencyLists *lists);

// The targets of a point's edges and the point itself, ascending. The caller frees the result.
int *adjacency_lists_decode_row(const AdjacencyLists *lists, int row_index, int *target_count);
