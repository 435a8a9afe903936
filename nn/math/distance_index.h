// Blocked search over squared Euclidean distances. An int16 GEMM gives a lower bound on each
// distance, and the caller computes in f32 only those that can affect its result. Results therefore
// equal those of f32 distances, at twice the speed and without an n x n matrix.
//
// Queries are the rows of the distance matrix, and the indexed points are its columns.
#pragma once

#include "nn/math/matrix.h"
#include "nn/math/quantized_matrix.h"

// A borrowed subset of a matrix's rows.
typedef struct {
    Matrix matrix;
    const int *row_indices; // nullptr means the first row_count rows
    int row_count;
} RowSet;

static inline RowSet row_set_from_matrix(Matrix matrix) {
    return (RowSet){.matrix = matrix, .row_indices = nullptr, .row_count = matrix.row_count};
}

static inline const float *row_set_get_row(RowSet set, int index) {
    return matrix_get_row(set.matrix, set.row_indices ? set.row_indices[index] : index);
}

typedef struct {
    RowSet points; // borrowed
    QuantizedMatrix quantized;
    float *center;          // subtracted before quantization, which reduces the rounding error
    float relative_error;   // of a bound, as a fraction of the two centered rows' squared norms
    float max_squared_norm; // of the centered points
} DistanceIndex;

// `capacity` is the largest point count that distance_index_append will reach.
DistanceIndex distance_index_init(RowSet points, int capacity);
// Adds the point at index points.row_count, which the caller has written to points.row_indices.
void distance_index_append(DistanceIndex *index);
void distance_index_deinit(DistanceIndex *index);

// The f32 squared distance from `row` to the point `column`.
static inline float distance_index_compute_distance(const DistanceIndex *index, const float *row,
                                                    int column) {
    return index->quantized.kernels->compute_squared_distance(
        row, row_set_get_row(index->points, column), index->quantized.column_count);
}

constexpr int DISTANCE_BLOCK_SIZE = 256;

// One query against at most DISTANCE_BLOCK_SIZE consecutive columns. The squared distance to column
// first_column + i lies in [lower_bounds[i], lower_bounds[i] + max_error].
typedef struct {
    int worker_index;
    int query_index; // within the RowSet of queries
    const float *query_row;
    int first_column;
    int column_count;
    const float *lower_bounds;
    float max_error;
    float query_offset; // for distance_index_estimate_distances
} DistanceBlock;

// Returns false to skip the query's remaining columns.
typedef bool (*DistanceBlockVisitor)(void *context, const DistanceBlock *block);

typedef enum {
    SCAN_ALL,
    SCAN_UPPER_TRIANGLE // the queries are the indexed points; visits only column > query_index
} ScanMode;

// An upper limit on DistanceBlock.worker_index + 1.
int distance_index_get_worker_count(int query_count);
// One worker visits all blocks of a query, in column order. Queries are visited in parallel.
void distance_index_scan(const DistanceIndex *index, RowSet queries, ScanMode mode,
                         DistanceBlockVisitor visit, void *context);
// The same for a range of columns, on the calling thread.
void distance_index_scan_columns(const DistanceIndex *index, RowSet queries, Range columns,
                                 DistanceBlockVisitor visit, void *context);

// Writes the block's squared distances without the margin of the bounds. Their error is typically
// below 1e-4 of the rows' squared norms. Distances that are small enough for that to matter are
// computed in f32.
void distance_index_estimate_distances(const DistanceIndex *index, const DistanceBlock *block,
                                       float *distances);

// Lowers *min_distance to the minimum squared distance from `row` to the given columns, of which
// there are at most DISTANCE_BLOCK_SIZE. `scratch` is an unpacked matrix of at least one row.
void distance_index_update_min_distance(const DistanceIndex *index, QuantizedMatrix *scratch,
                                        const float *row, int first_column, int column_count,
                                        float *min_distance);
