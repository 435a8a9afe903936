#include "al/algorithms/smoothing.h"

#include "al/algorithms/cell_partition.h"
#include "al/algorithms/neighbors.h"
#include "core/base/context.h"
#include "core/base/sort.h"
#include "nn/kernels/rows.h"

constexpr int MAX_NEIGHBOR_COUNT = 15;
// A small pool has few rows in each class, so it has sqrt(row count) / this many neighbors.
constexpr double NEIGHBOR_COUNT_DIVISOR = 6;
// Each step sets a row to this weight of its neighbors' mean, and the rest of its original value.
constexpr float NEIGHBOR_WEIGHT = 0.8F;
constexpr int STEP_COUNT = 2;
// In a larger pool, a row's neighbors are searched only in the nearest cells.
constexpr int MAX_EXACT_SEARCH_ROW_COUNT = 12'000;
constexpr int SEARCHED_ROW_COUNT = 2048;
// Columns are smoothed in slices, so that no second copy of all rows is needed.
constexpr int SLICE_WIDTH = 64;

void write_centered_rows(Matrix matrix, float norm, float *output, size_t stride) {
    AUTO_FREE float *mean = matrix_compute_column_means(matrix);
#pragma omp parallel for
    for (int i = 0; i < matrix.row_count; i++) {
        const float *input_row = matrix_get_row(matrix, i);
        float *row = output + i * stride;
        for (int j = 0; j < matrix.column_count; j++) {
            row[j] = input_row[j] - mean[j];
        }
        Matrix row_matrix = {.data = row, .row_count = 1, .column_count = matrix.column_count};
        matrix_normalize_rows(row_matrix, row);
        for (int j = 0; j < matrix.column_count; j++) {
            row[j] *= norm;
        }
    }
}

typedef struct {
    Matrix points;
    int neighbor_count;
    int *neighbor_indices; // neighbor_count for each row
} NeighborGraph;

// The queries are the first `query_count` of `rows`.
static void search_rows(const NeighborGraph *graph, RowSet rows, int query_count) {
    RowSet queries = rows;
    queries.row_count = query_count;
    size_t k = graph->neighbor_count;
    AUTO_FREE Neighbor *neighbors = neighbors_find_nearest(rows, queries, (int)k, true);
    for (size_t i = 0; i < query_count * k; i++) {
        graph->neighbor_indices[rows.row_indices[i / k] * k + i % k] =
            rows.row_indices[neighbors[i].column];
    }
}

// A cell of more than SEARCHED_ROW_COUNT rows, as copies of one row make, is searched in parts.
static void search_cell(const NeighborGraph *graph, const CellPartition *partition, int cell) {
    const int *nearest_cells = cell_partition_get_nearest_cells(partition, cell);
    Range queries = cell_partition_get_range(partition, cell);
    for (int first = queries.first; first < queries.end; first += SEARCHED_ROW_COUNT) {
        int row_indices[SEARCHED_ROW_COUNT];
        int query_count = MIN(SEARCHED_ROW_COUNT, queries.end - first);
        memcpy(row_indices, partition->row_indices + first, query_count * sizeof(int));
        int row_count = query_count;
        for (int rank = 0; row_count < SEARCHED_ROW_COUNT; rank++) {
            Range range = cell_partition_get_range(partition, nearest_cells[rank]);
            int count =
                MIN(SEARCHED_ROW_COUNT - row_count, (rank == 0 ? first : range.end) - range.first);
            memcpy(row_indices + row_count, partition->row_indices + range.first,
                   count * sizeof(int));
            row_count += count;
        }
        RowSet rows = {.matrix = graph->points, .row_indices = row_indices, .row_count = row_count};
        search_rows(graph, rows, query_count);
    }
}

static void find_neighbors(const NeighborGraph *graph) {
    int row_count = graph->points.row_count;
    if (row_count <= MAX_EXACT_SEARCH_ROW_COUNT) {
        AUTO_FREE int *row_indices = create_index_range(row_count);
        RowSet rows = {.matrix = graph->points, .row_indices = row_indices, .row_count = row_count};
        search_rows(graph, rows, row_count);
        return;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    CellPartition partition = cell_partition_create(graph->points, &allocations);
    for (int cell = 0; cell < partition.cell_count; cell++) {
        search_cell(graph, &partition, cell);
    }
}

// Smooths the `width` columns from `first_column` in place. `scratch` holds two such slices.
static void smooth_columns(const NeighborGraph *graph, float *values, int first_column, int width,
                           float *scratch) {
    int row_count = graph->points.row_count;
    size_t dimension = graph->points.column_count;
    float *current = scratch;
    float *next = scratch + (size_t)row_count * width;
#pragma omp parallel for
    for (size_t i = 0; i < (size_t)row_count; i++) {
        memcpy(current + i * width, values + i * dimension + first_column, width * sizeof(float));
    }
    const RowKernels *kernels = row_kernels_get_current();
    float edge_weight = NEIGHBOR_WEIGHT / (float)graph->neighbor_count;
    for (int step = 0; step < STEP_COUNT; step++) {
#pragma omp parallel for
        for (size_t i = 0; i < (size_t)row_count; i++) {
            const int *neighbor_indices = graph->neighbor_indices + i * graph->neighbor_count;
            float sums[SLICE_WIDTH] = {};
            for (int rank = 0; rank < graph->neighbor_count; rank++) {
                kernels->add_values(current + (size_t)neighbor_indices[rank] * width, width, sums);
            }
            float *original = values + i * dimension + first_column;
            float *output = step == STEP_COUNT - 1 ? original : next + i * width;
#pragma omp simd
            for (int j = 0; j < width; j++) {
                output[j] = (1 - NEIGHBOR_WEIGHT) * original[j] + edge_weight * sums[j];
            }
        }
        float *previous = current;
        current = next;
        next = previous;
    }
}

void smoothing_write_rows(Matrix embedding, float *values) {
    size_t row_count = embedding.row_count;
    int dimension = embedding.column_count;

    write_centered_rows(embedding, 1, values, dimension);
    int neighbor_count =
        MIN(MAX_NEIGHBOR_COUNT, (int)(sqrt((double)row_count) / NEIGHBOR_COUNT_DIVISOR));
    if (neighbor_count == 0) {
        return;
    }
    AUTO_FREE int *neighbor_indices = NEW(int, row_count *neighbor_count);
    NeighborGraph graph = {
        .points = {.data = values, .row_count = embedding.row_count, .column_count = dimension},
        .neighbor_count = neighbor_count,
        .neighbor_indices = neighbor_indices,
    };
    find_neighbors(&graph);
    AUTO_FREE float *scratch = NEW_ALIGNED(float, 2 * row_count * SLICE_WIDTH);
    for (int first = 0; first < dimension; first += SLICE_WIDTH) {
        context_throw_if_canceled();
        smooth_columns(&graph, values, first, MIN(SLICE_WIDTH, dimension - first), scratch);
    }
    matrix_normalize_rows(graph.points, values);
}
