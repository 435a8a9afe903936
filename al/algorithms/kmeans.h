// k-means by Lloyd's algorithm, and fuzzy k-means.
#pragma once

#include "core/base/random.h"
#include "nn/math/matrix.h"

// Part of the store key of all work that runs k-means. Raise it whenever the clusters can change.
constexpr int KMEANS_VERSION = 1;

typedef struct {
    int cluster_count;
    float *centers;     // cluster_count x column_count
    int *assignments;   // the cluster of each point
    int *cluster_sizes; // some are 0 if there are fewer distinct points than clusters
    double inertia;     // the sum of the squared distances to the assigned centers
} KMeansResult;

// The best of `restart_count` runs from greedy k-means++ seeds. `cluster_count` is at most the
// number of points.
KMeansResult kmeans_fit(Matrix points, int cluster_count, int restart_count, Rng rng);
// Stops when an iteration lowers the inertia by at most the fraction `tolerance`.
KMeansResult kmeans_fit_from_centers(Matrix points, Matrix initial_centers, double tolerance);
void kmeans_result_deinit(KMeansResult *result);

// Starts from the centers of `clusters`, and moves them. Writes row_count x cluster_count
// logarithms of memberships. The fuzziness exponent is 2.
void fuzzy_kmeans_fit(Matrix points, KMeansResult *clusters, float *log_memberships);
