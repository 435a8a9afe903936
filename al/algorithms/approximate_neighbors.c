#include "al/algorithms/approximate_neighbors.h"

#include "al/algorithms/cell_partition.h"
#include "core/base/exception.h"

// Cells are searched until they give this many points beyond the own cell and the neighbor count.
static constexpr int SEARCHED_POINT_COUNT = 4096;

[[gnu::noinline]] static void search_cell(Matrix points, const CellPartition *partition, int cell,
                                          int k, Neighbor *neighbors) {
    Range own_range = cell_partition_get_range(partition, cell);
    int query_count = own_range.end - own_range.first;
    int max_count = query_count + SEARCHED_POINT_COUNT + k;
    AUTO_FREE int *row_indices = NEW(int, max_count);
    RowSet searched = {.matrix = points, .row_indices = row_indices};
    const int *nearest_cells = cell_partition_get_nearest_cells(partition, cell);
    for (int rank = 0; rank < partition->cell_count; rank++) {
        Range range = cell_partition_get_range(partition, nearest_cells[rank]);
        for (int i = range.first; i < range.end && searched.row_count < max_count; i++) {
            row_indices[searched.row_count++] = partition->row_indices[i];
        }
    }
    // The cell's own points come first, so a query's index is also its column.
    RowSet queries = {.matrix = points, .row_indices = row_indices, .row_count = query_count};
    AUTO_FREE Neighbor *nearest = neighbors_find_nearest(searched, queries, k, true);
    for (size_t i = 0; i < (size_t)query_count * k; i++) {
        Neighbor *output = neighbors + (size_t)row_indices[i / k] * k + i % k;
        *output = (Neighbor){.column = row_indices[nearest[i].column],
                             .squared_distance = nearest[i].squared_distance};
    }
}

Neighbor *neighbors_find_approximate(Matrix points, int k) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    CellPartition partition = cell_partition_create(points, &allocations);
    AUTO_FREE Neighbor *neighbors = NEW(Neighbor, (size_t)points.row_count * k);
    Exception exception = {};
#pragma omp parallel for schedule(dynamic)
    for (int cell = 0; cell < partition.cell_count; cell++) {
        CATCH_EXCEPTION(&exception, search_cell(points, &partition, cell, k, neighbors));
    }
    exception_rethrow(&exception);
    return TAKE(neighbors);
}
