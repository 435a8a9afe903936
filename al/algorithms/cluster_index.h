// A clustering, indexed for finding central points and distances between clusters.
#pragma once

#include "al/algorithms/kmeans.h"
#include "core/base/memory.h"

typedef struct {
    int cluster_count;
    const int *assignments;
    const int *cluster_sizes;
    const int *rows_by_centrality;  // all rows, by ascending distance to their centers
    const double *center_distances; // squared, cluster_count x cluster_count
} ClusterIndex;

// `allocations` owns the result, which borrows nothing from `points` or `clusters`.
const ClusterIndex *build_cluster_index(Matrix points, const KMeansResult *clusters,
                                        AllocationList *allocations);

// The squared distances from the center of `cluster` to all centers.
static inline const double *cluster_index_get_distances(const ClusterIndex *index, int cluster) {
    return index->center_distances + (size_t)cluster * index->cluster_count;
}

// The candidate of `cluster` that is nearest to its center. There must be one.
int cluster_index_find_central_row(const ClusterIndex *index, int cluster,
                                   const bool *is_candidate);
