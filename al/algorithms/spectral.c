#include "al/algorithms/spectral.h"

#include "al/algorithms/approximate_neighbors.h"

// Each (point, neighbor) pair adds an edge of weight 1/2 in both directions, so a mutual pair adds
// each edge twice.
static SparseGraph connect_neighbors(const Neighbor *neighbors, int point_count, int k,
                                     AllocationList *allocations) {
    size_t pair_count = (size_t)point_count * k;

    // A counting sort. Degrees go two entries ahead of their point, so that the prefix sums are the
    // write cursors one entry ahead, and those end as the offsets.
    size_t *edge_offsets = ALLOCATION_LIST_NEW(allocations, size_t, point_count + 2);
    for (size_t i = 0; i < pair_count; i++) {
        edge_offsets[i / k + 2]++;
        edge_offsets[neighbors[i].column + 2]++;
    }
    for (int i = 2; i < point_count + 2; i++) {
        edge_offsets[i] += edge_offsets[i - 1];
    }
    size_t *cursors = edge_offsets + 1;
    int *edge_targets = ALLOCATION_LIST_NEW(allocations, int, 2 * pair_count);
    for (size_t i = 0; i < pair_count; i++) {
        int point = (int)(i / k);
        int neighbor = neighbors[i].column;
        edge_targets[cursors[point]++] = neighbor;
        edge_targets[cursors[neighbor]++] = point;
    }
    float *edge_weights = ALLOCATION_LIST_NEW(allocations, float, 2 * pair_count);
    for (size_t i = 0; i < 2 * pair_count; i++) {
        edge_weights[i] = 0.5F;
    }
    return (SparseGraph){.node_count = point_count,
                         .edge_offsets = edge_offsets,
                         .edge_targets = edge_targets,
                         .edge_weights = edge_weights};
}

SparseGraph spectral_build_graph(Matrix points, int neighbor_count, AllocationList *allocations) {
    int k = MIN(neighbor_count, points.row_count - 1);
    RowSet rows = row_set_from_matrix(points);
    AUTO_FREE Neighbor *neighbors = neighbors_find_nearest(rows, rows, k, true);
    return connect_neighbors(neighbors, points.row_count, k, allocations);
}

bool spectral_embed(Matrix points, int neighbor_count, int dimension, double *eigenvalues,
                    float *eigenvectors, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    SparseGraph graph = spectral_build_graph(points, neighbor_count, &allocations);
    return laplacian_compute_eigenpairs(&graph, dimension, eigenvalues, eigenvectors, error);
}

bool spectral_embed_approximate(Matrix points, int neighbor_count, int dimension,
                                double *eigenvalues, float *eigenvectors, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    int k = MIN(neighbor_count, points.row_count - 1);
    AUTO_FREE Neighbor *neighbors = neighbors_find_approximate(points, k);
    SparseGraph graph = connect_neighbors(neighbors, points.row_count, k, &allocations);
    return laplacian_compute_normalized_eigenpairs(&graph, dimension, eigenvalues, eigenvectors,
                                                   error);
}
