#include "al/algorithms/cell_partition.h"

#include <math.h>

#include "al/algorithms/kmeans.h"
#include "al/algorithms/neighbors.h"
#include "core/base/sort.h"

// Smaller cells locate near pairs better, but a query is quantized again for each cell.
static constexpr int MIN_MEAN_CELL_SIZE = 96;
static constexpr int MAX_CELL_COUNT = 2048;
static constexpr int TRAINING_POINTS_PER_CELL = 32;
static constexpr double KMEANS_TOLERANCE = 5e-3;

// `shuffled_indices` is a permutation of the rows, so its start is a uniform sample.
static KMeansResult fit_centers(Matrix points, const int *shuffled_indices, int cell_count) {
    int sample_size = MIN(TRAINING_POINTS_PER_CELL * cell_count, points.row_count);
    AUTO_FREE float *values = matrix_gather_rows(points, shuffled_indices, sample_size);
    Matrix sample = {.data = values, .row_count = sample_size, .column_count = points.column_count};
    return kmeans_fit_from_centers(sample, matrix_slice_rows(sample, 0, cell_count),
                                   KMEANS_TOLERANCE);
}

static const int *sort_cells_by_distance(Matrix centers, AllocationList *allocations) {
    const RowKernels *kernels = row_kernels_get_current();
    size_t cell_count = centers.row_count;
    int *nearest_cells = ALLOCATION_LIST_NEW(allocations, int, cell_count *cell_count);
    AUTO_FREE double *negated_distances = NEW(double, cell_count);
    for (int cell = 0; cell < centers.row_count; cell++) {
        for (int other = 0; other < centers.row_count; other++) {
            negated_distances[other] = -kernels->compute_squared_distance(
                matrix_get_row(centers, cell), matrix_get_row(centers, other),
                centers.column_count);
        }
        negated_distances[cell] = INFINITY; // it precedes a cell with an equal center
        AUTO_FREE int *order = argsort_descending(negated_distances, centers.row_count);
        memcpy(nearest_cells + cell * cell_count, order, cell_count * sizeof(int));
    }
    return nearest_cells;
}

CellPartition cell_partition_create(Matrix points, AllocationList *allocations) {
    int point_count = points.row_count;
    int cell_count = MIN(2 * (int)sqrt(point_count), CEIL_DIV(point_count, MIN_MEAN_CELL_SIZE));
    cell_count = MIN(cell_count, MAX_CELL_COUNT);
    AUTO_FREE int *shuffled_indices = NEW(int, point_count);
    Rng rng = rng_derive_by_name(rng_create(0), "cell partition");
    rng_fill_permutation(&rng, shuffled_indices, point_count);
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
        fit_centers(points, shuffled_indices, cell_count);
    Matrix centers = {
        .data = clusters.centers, .row_count = cell_count, .column_count = points.column_count};
    AUTO_FREE Neighbor *nearest =
        neighbors_find_nearest(row_set_from_matrix(centers), row_set_from_matrix(points), 1, false);

    int *cell_offsets = ALLOCATION_LIST_NEW(allocations, int, cell_count + 1);
    for (int i = 0; i < point_count; i++) {
        cell_offsets[nearest[i].column]++;
    }
    for (int cell = 1; cell <= cell_count; cell++) {
        cell_offsets[cell] += cell_offsets[cell - 1];
    }
    // Each cell is filled from its end, so its offset finishes at its start.
    int *row_indices = ALLOCATION_LIST_NEW(allocations, int, point_count);
    for (int i = 0; i < point_count; i++) {
        int row_index = shuffled_indices[i];
        row_indices[--cell_offsets[nearest[row_index].column]] = row_index;
    }
    return (CellPartition){.cell_count = cell_count,
                           .row_indices = row_indices,
                           .cell_offsets = cell_offsets,
                           .nearest_cells = sort_cells_by_distance(centers, allocations)};
}
