// A coarse k-means partition of a large set of points, which tells where their near pairs are.
#pragma once

#include "core/base/cpu.h"
#include "core/base/memory.h"
#include "nn/math/matrix.h"

typedef struct {
    int cell_count;           // about twice the square root of the point count; a cell may be empty
    const int *row_indices;   // grouped by cell, and in random order within each
    const int *cell_offsets;  // into `row_indices`; cell_count + 1
    const int *nearest_cells; // for each cell, all cells by ascending distance, itself first
} CellPartition;

// It depends only on `points`. `allocations` owns the arrays.
CellPartition cell_partition_create(Matrix points, AllocationList *allocations);

// The cell's positions in `row_indices`.
static inline Range cell_partition_get_range(const CellPartition *partition, int cell) {
    return (Range){.first = partition->cell_offsets[cell],
                   .end = partition->cell_offsets[cell + 1]};
}

static inline const int *cell_partition_get_nearest_cells(const CellPartition *partition,
                                                          int cell) {
    return partition->nearest_cells + (size_t)cell * partition->cell_count;
}
