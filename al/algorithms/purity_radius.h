// Choosing the radius of balls so that they stay within one cluster or class.
#pragma once

#include "al/algorithms/radius_graph.h"
#include "core/base/random.h"

// Connects the graph at ProbCover's label-free radius: the 5th percentile of the distances from
// each point to the nearest point of another cluster.
void radius_graph_connect_by_purity(RadiusGraph *graph, const int *assignments,
                                    size_t max_pair_count);
// That radius, squared, for `cluster_count` k-means clusters. Both the centers and the percentile
// come from samples.
float estimate_purity_radius(Matrix points, int cluster_count, Rng rng);

// DCoM's radii. For each center, bisects [0, 1.1] for the largest radius within which at least the
// fraction `min_purity` of `points` is predicted to have the center's label. The result is the
// midpoint of the last interval, so it is never 0.
void find_pure_radii(const DistanceIndex *points, const int *predicted_labels, RowSet centers,
                     const int *center_labels, double min_purity, double *radii);
