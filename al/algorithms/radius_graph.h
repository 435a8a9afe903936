// The graph that connects points at a squared distance below `squared_radius`. A point's ball is
// its neighbors and the point itself. Edges are stored if the graph is sparse, and otherwise
// recomputed on each use, so memory stays bounded.
#pragma once

#include "al/algorithms/neighbors.h"
#include "core/base/memory.h"

typedef struct {
    DistanceIndex distance_index;
    float squared_radius; // the caller may lower it at any time
    size_t *edge_offsets; // nullptr if the edges are not stored
    Neighbor *edges;      // of point i: from edge_offsets[i] to edge_offsets[i + 1]
    bool is_borrowed;     // whether an AllocationList owns the edges
} RadiusGraph;

// With radius 0 and no stored edges. Borrows `points`.
RadiusGraph radius_graph_init(Matrix points);
void radius_graph_deinit(RadiusGraph *graph);

// Sets the radius, and stores the edges if at most `max_pair_count` pairs are connected.
void radius_graph_connect(RadiusGraph *graph, float squared_radius, size_t max_pair_count);
// As many pairs as take less memory than `points`, or 110 MB if that is more.
size_t radius_graph_get_max_pair_count(Matrix points);

// Transfers ownership of the edges to `allocations`. The result holds only them and the radius, for
// radius_graph_borrow_edges on another graph of the same points.
const RadiusGraph *radius_graph_move_edges(RadiusGraph *graph, AllocationList *allocations);
void radius_graph_borrow_edges(RadiusGraph *graph, const RadiusGraph *source);

// For each of `center_indices`, adds `increment` to the count of every point in its ball.
void radius_graph_add_counts(const RadiusGraph *graph, const int *center_indices, int center_count,
                             int increment, int *counts);
