// Spectral clustering by k-means, and a label-free score of any clustering.
#pragma once

#include "al/algorithms/kmeans.h"
#include "nn/math/eigen.h"

// Newman's modularity: the fraction of the edge weight that lies within clusters, minus its
// expectation in a random graph with the same degrees. Splitting a class lowers the first term, and
// merging two raises the second. 0 for a graph without edges.
double graph_compute_modularity(const SparseGraph *graph, const int *assignments,
                                int cluster_count);

typedef struct [[gnu::designated_init]] {
    int cluster_count; // at most the node count
    // Every eigenvector count from cluster_count to cluster_count + extra_eigenvector_count is
    // tried.
    int extra_eigenvector_count;
    // Otherwise all rows are scaled by one factor, to a mean squared norm of 1.
    bool normalizes_rows;
} SpectralPartitionConfig;

typedef struct {
    float *coordinates; // node_count x dimension
    int dimension;
    KMeansResult clusters;
    double modularity;
} SpectralPartition;

// Runs k-means several times on the first eigenvectors of the graph's Laplacian, and keeps the
// eigenvector count and the clusters with the highest modularity. Inertia cannot make that choice:
// it is not comparable between dimensions, and can be lowest where one class is split and two are
// merged.
[[nodiscard]] bool spectral_partition_init(SpectralPartition *partition, const SparseGraph *graph,
                                           SpectralPartitionConfig config, Rng rng, Error *error);
// Accepts {}.
void spectral_partition_deinit(SpectralPartition *partition);
