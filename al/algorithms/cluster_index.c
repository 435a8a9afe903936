#include "al/algorithms/cluster_index.h"

#include "core/base/sort.h"
#include "nn/kernels/rows.h"

static double *compute_center_distances(Matrix centers) {
    const RowKernels *kernels = row_kernels_get_current();
    size_t center_count = centers.row_count;
    double *distances = NEW(double, center_count *center_count);
    for (int i = 0; i < centers.row_count; i++) {
        for (int j = 0; j < centers.row_count; j++) {
            distances[i * center_count + j] = kernels->compute_squared_distance(
                matrix_get_row(centers, i), matrix_get_row(centers, j), centers.column_count);
        }
    }
    return distances;
}

static int *sort_rows_by_centrality(Matrix points, Matrix centers, const int *assignments) {
    const RowKernels *kernels = row_kernels_get_current();
    AUTO_FREE double *negated_distances = NEW(double, points.row_count);
    for (int i = 0; i < points.row_count; i++) {
        negated_distances[i] = -kernels->compute_squared_distance(
            matrix_get_row(points, i), matrix_get_row(centers, assignments[i]),
            points.column_count);
    }
    return argsort_descending(negated_distances, points.row_count);
}

const ClusterIndex *build_cluster_index(Matrix points, const KMeansResult *clusters,
                                        AllocationList *allocations) {
    Matrix centers = {.data = clusters->centers,
                      .row_count = clusters->cluster_count,
                      .column_count = points.column_count};
    int *assignments = copy_ints(clusters->assignments, points.row_count);
    int *cluster_sizes = copy_ints(clusters->cluster_sizes, clusters->cluster_count);
    int *sorted_rows = sort_rows_by_centrality(points, centers, assignments);
    ClusterIndex *index = ALLOCATION_LIST_NEW(allocations, ClusterIndex, 1);
    *index = (ClusterIndex){
        .cluster_count = clusters->cluster_count,
        .assignments = allocation_list_add(allocations, assignments),
        .cluster_sizes = allocation_list_add(allocations, cluster_sizes),
        .rows_by_centrality = allocation_list_add(allocations, sorted_rows),
        .center_distances = allocation_list_add(allocations, compute_center_distances(centers)),
    };
    return index;
}

int cluster_index_find_central_row(const ClusterIndex *index, int cluster,
                                   const bool *is_candidate) {
    const int *row_index = index->rows_by_centrality;
    while (!is_candidate[*row_index] || index->assignments[*row_index] != cluster) {
        row_index++;
    }
    return *row_index;
}
