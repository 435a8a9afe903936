#include "al/algorithms/spectral_partition.h"

#include <math.h>

#include "core/base/memory.h"

// For each eigenvector count.
static constexpr int KMEANS_RESTART_COUNT = 10;

double graph_compute_modularity(const SparseGraph *graph, const int *assignments,
                                int cluster_count) {
    AUTO_FREE double *volumes = NEW(double, cluster_count);
    double total_weight = 0;
    double internal_weight = 0;
    for (int node = 0; node < graph->node_count; node++) {
        for (size_t edge = graph->edge_offsets[node]; edge < graph->edge_offsets[node + 1];
             edge++) {
            double weight = graph->edge_weights[edge];
            total_weight += weight;
            volumes[assignments[node]] += weight;
            if (assignments[graph->edge_targets[edge]] == assignments[node]) {
                internal_weight += weight;
            }
        }
    }
    if (total_weight == 0) {
        return 0;
    }
    double expected_weight = 0;
    for (int cluster = 0; cluster < cluster_count; cluster++) {
        expected_weight += volumes[cluster] * volumes[cluster] / total_weight;
    }
    return (internal_weight - expected_weight) / total_weight;
}

// Writes the first `dimension` columns of `eigenvectors`, whose columns have norm 1.
static Matrix compute_coordinates(Matrix eigenvectors, int dimension, bool normalizes_rows,
                                  float *coordinates) {
    float scale = sqrtf((float)eigenvectors.row_count / (float)dimension);
    for (int i = 0; i < eigenvectors.row_count; i++) {
        for (int j = 0; j < dimension; j++) {
            coordinates[(size_t)i * dimension + j] = scale * matrix_get_row(eigenvectors, i)[j];
        }
    }
    Matrix points = {
        .data = coordinates, .row_count = eigenvectors.row_count, .column_count = dimension};
    if (normalizes_rows) {
        matrix_normalize_rows(points, coordinates);
    }
    return points;
}

// Replaces the partition's clusters by each k-means result that has a higher modularity.
static void run_kmeans_restarts(SpectralPartition *partition, const SparseGraph *graph,
                                Matrix points, int cluster_count, Rng rng) {
    for (int restart = 0; restart < KMEANS_RESTART_COUNT; restart++) {
        KMeansResult clusters =
            kmeans_fit(points, cluster_count, 1, rng_derive_by_index(rng, restart));
        double modularity = graph_compute_modularity(graph, clusters.assignments, cluster_count);
        if (modularity <= partition->modularity) {
            kmeans_result_deinit(&clusters);
            continue;
        }
        kmeans_result_deinit(&partition->clusters);
        partition->clusters = clusters;
        partition->modularity = modularity;
        partition->dimension = points.column_count;
    }
}

bool spectral_partition_init(SpectralPartition *partition, const SparseGraph *graph,
                             SpectralPartitionConfig config, Rng rng, Error *error) {
    *partition = (SpectralPartition){.modularity = -INFINITY};
    int node_count = graph->node_count;
    int max_dimension = MIN(config.cluster_count + config.extra_eigenvector_count, node_count);
    size_t value_count = (size_t)node_count * max_dimension;
    AUTO_FREE double *eigenvalues = NEW(double, max_dimension);
    AUTO_FREE float *values = NEW(float, value_count);
    if (!laplacian_compute_eigenpairs(graph, max_dimension, eigenvalues, values, error)) {
        return false;
    }
    Matrix eigenvectors = {.data = values, .row_count = node_count, .column_count = max_dimension};
    partition->coordinates = NEW(float, value_count);
    for (int dimension = config.cluster_count; dimension <= max_dimension; dimension++) {
        Matrix points = compute_coordinates(eigenvectors, dimension, config.normalizes_rows,
                                            partition->coordinates);
        run_kmeans_restarts(partition, graph, points, config.cluster_count,
                            rng_derive_by_index(rng, dimension));
    }
    compute_coordinates(eigenvectors, partition->dimension, config.normalizes_rows,
                        partition->coordinates);
    return true;
}

void spectral_partition_deinit(SpectralPartition *partition) {
    free(partition->coordinates);
    kmeans_result_deinit(&partition->clusters);
    *partition = (SpectralPartition){};
}
