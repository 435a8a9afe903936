#include "nn/math/distance_index.h"

#include <math.h>
#include <omp.h>

#include "core/base/context.h"
#include "core/base/exception.h"
#include "core/base/memory.h"
#include "nn/kernels/kernels.h"

constexpr int MAX_QUERY_BATCH_SIZE = 96;
constexpr int MIN_QUERY_BATCH_SIZE = 6;
// The padding keeps the rows of bounds in different cache sets.
constexpr int BOUNDS_ROW_STRIDE = DISTANCE_BLOCK_SIZE + 16;
constexpr int CENTER_SAMPLE_SIZE = 1024;
constexpr int MAX_SERIAL_POINT_COUNT = 1024;
// For at most this many columns, f32 distances cost less than quantizing the query.
constexpr int MAX_DIRECT_COLUMN_COUNT = 4;

// |x - y|² = |x|² + |y|² - 2 x.y. Rounding moves a row of norm QUANTIZED_ROW_NORM by at most
// sqrt(dimension) / 2, so the error of 2 x.y is at most the result times |x|² + |y|². The two
// margins cover f32 rounding.
static float compute_relative_error_bound(int dimension) {
    return 1.02F * sqrtf((float)dimension) / QUANTIZED_ROW_NORM + 4e-6F;
}

// The mean of evenly spaced points. The caller frees it.
static float *estimate_center(RowSet points) {
    int dimension = points.matrix.column_count;
    int sample_size = MIN(points.row_count, CENTER_SAMPLE_SIZE);
    float *center = NEW(float, dimension);
    for (int i = 0; i < sample_size; i++) {
        const float *row =
            row_set_get_row(points, (int)((int64_t)i * points.row_count / sample_size));
#pragma omp simd
        for (int j = 0; j < dimension; j++) {
            center[j] += (row[j] - center[j]) * (1 / (float)(i + 1));
        }
    }
    return center;
}

// Returns the centered point's squared norm.
static float quantize_point(DistanceIndex *index, int column) {
    const float *point = row_set_get_row(index->points, column);
    float squared_norm = quantized_matrix_set_row(&index->quantized, column, point, index->center);
    index->quantized.offsets[column] = (1 - index->relative_error) * squared_norm;
    return squared_norm;
}

DistanceIndex distance_index_init(RowSet points, int capacity) {
    int dimension = points.matrix.column_count;
    DistanceIndex index = {
        .points = points,
        .quantized = quantized_matrix_init(row_kernels_get_current(), capacity, dimension, true),
        .center = estimate_center(points),
        .relative_error = compute_relative_error_bound(dimension),
    };
    float max_squared_norm = 0;
    Exception exception = {};
#pragma omp parallel for schedule(static, MAX_PANEL_WIDTH)                                         \
    reduction(max : max_squared_norm) if (points.row_count > MAX_SERIAL_POINT_COUNT)
    for (int column = 0; column < points.row_count; column++) {
        CATCH_EXCEPTION(&exception,
                        max_squared_norm = fmaxf(max_squared_norm, quantize_point(&index, column)));
    }
    exception_rethrow(&exception);
    index.max_squared_norm = max_squared_norm;
    return index;
}

void distance_index_append(DistanceIndex *index) {
    float squared_norm = quantize_point(index, index->points.row_count);
    index->points.row_count++;
    index->max_squared_norm = fmaxf(index->max_squared_norm, squared_norm);
}

void distance_index_deinit(DistanceIndex *index) {
    quantized_matrix_deinit(&index->quantized);
    free(index->center);
    *index = (DistanceIndex){};
}

// Stores a query so that the GEMM yields its lower bounds, and returns their max_error.
static float quantize_query(const DistanceIndex *index, QuantizedMatrix *queries, int row_index,
                            const float *row) {
    constexpr float underflow_margin = 1e-28F; // for rows so small that they quantize to zero
    float squared_norm = quantized_matrix_set_row(queries, row_index, row, index->center);
    queries->scales[row_index] *= -2;
    queries->offsets[row_index] = (1 - index->relative_error) * squared_norm;
    return 2 * index->relative_error * (squared_norm + index->max_squared_norm) + underflow_margin;
}

// `first_column` is a multiple of the panel width.
static void compute_lower_bounds(const DistanceIndex *index, const QuantizedMatrix *queries,
                                 int query_count, int first_column, int column_count,
                                 float *bounds) {
    queries->kernels->compute_quantized_gemm(&(QuantizedGemmArgs){
        .a = quantized_matrix_slice_rows(queries, 0, query_count),
        .b = quantized_matrix_slice_rows(&index->quantized, first_column, column_count),
        .pair_count = queries->pair_count,
        .c = bounds,
        .c_row_stride = BOUNDS_ROW_STRIDE,
    });
}

typedef struct {
    const DistanceIndex *index;
    RowSet queries;
    Range columns;
    ScanMode mode;
    DistanceBlockVisitor visit;
    void *context;
} Scan;

typedef struct {
    int index;
    QuantizedMatrix queries;
    float *bounds;
} ScanWorker;

static void allocate_worker_buffers(ScanWorker *worker, const DistanceIndex *index,
                                    int batch_size) {
    worker->queries = quantized_matrix_init(index->quantized.kernels, batch_size,
                                            index->quantized.column_count, false);
    worker->bounds = memory_allocate_aligned(sizeof(float) * batch_size * BOUNDS_ROW_STRIDE);
}

static void free_worker_buffers(ScanWorker *worker) {
    free(worker->bounds);
    quantized_matrix_deinit(&worker->queries);
}

static void scan_query_batch(const Scan *scan, ScanWorker *worker, int first_query,
                             int query_count) {
    context_throw_if_canceled();
    const DistanceIndex *index = scan->index;
    bool is_triangular = scan->mode == SCAN_UPPER_TRIANGLE;
    float max_errors[MAX_QUERY_BATCH_SIZE];
    for (int i = 0; i < query_count; i++) {
        const float *row = row_set_get_row(scan->queries, first_query + i);
        max_errors[i] = quantize_query(index, &worker->queries, i, row);
    }

    bool is_finished[MAX_QUERY_BATCH_SIZE] = {};
    int active_count = query_count;
    int start_column = is_triangular ? first_query : scan->columns.first;
    start_column -= start_column % index->quantized.kernels->panel_width;
    for (int first_column = start_column; active_count > 0 && first_column < scan->columns.end;
         first_column += DISTANCE_BLOCK_SIZE) {
        int column_count = MIN(DISTANCE_BLOCK_SIZE, scan->columns.end - first_column);
        compute_lower_bounds(index, &worker->queries, query_count, first_column, column_count,
                             worker->bounds);
        for (int i = 0; i < query_count; i++) {
            int query_index = first_query + i;
            int min_column = is_triangular ? query_index + 1 : scan->columns.first;
            int skipped_count = MAX(min_column - first_column, 0);
            if (is_finished[i] || skipped_count >= column_count) {
                continue;
            }
            DistanceBlock block = {
                .worker_index = worker->index,
                .query_index = query_index,
                .query_row = row_set_get_row(scan->queries, query_index),
                .first_column = first_column + skipped_count,
                .column_count = column_count - skipped_count,
                .lower_bounds = worker->bounds + (size_t)i * BOUNDS_ROW_STRIDE + skipped_count,
                .max_error = max_errors[i],
                .query_offset = worker->queries.offsets[i],
            };
            if (!scan->visit(scan->context, &block)) {
                is_finished[i] = true;
                active_count--;
            }
        }
    }
}

int distance_index_get_worker_count(int query_count) {
    return omp_in_parallel() || query_count <= MIN_QUERY_BATCH_SIZE ? 1 : cpu_get_thread_count();
}

void distance_index_scan(const DistanceIndex *index, RowSet queries, ScanMode mode,
                         DistanceBlockVisitor visit, void *context) {
    Scan scan = {.index = index,
                 .queries = queries,
                 .columns = {.end = index->points.row_count},
                 .mode = mode,
                 .visit = visit,
                 .context = context};
    int worker_count = distance_index_get_worker_count(queries.row_count);
    int queries_per_worker = CEIL_DIV(queries.row_count, worker_count);
    int batch_size = MAX(queries_per_worker, MIN_QUERY_BATCH_SIZE);
    batch_size = MIN(batch_size, MAX_QUERY_BATCH_SIZE);
    Exception exception = {};
#pragma omp parallel if (queries.row_count > batch_size)
    {
        ScanWorker worker = {.index = omp_get_thread_num()};
        CATCH_EXCEPTION(&exception, allocate_worker_buffers(&worker, index, batch_size));
#pragma omp for schedule(dynamic)
        for (int first = 0; first < queries.row_count; first += batch_size) {
            CATCH_EXCEPTION(&exception,
                            scan_query_batch(&scan, &worker, first,
                                             MIN(batch_size, queries.row_count - first)));
        }
        free_worker_buffers(&worker);
    }
    exception_rethrow(&exception);
}

[[gnu::noinline]] void distance_index_scan_columns(const DistanceIndex *index, RowSet queries,
                                                   Range columns, DistanceBlockVisitor visit,
                                                   void *context) {
    Scan scan = {.index = index,
                 .queries = queries,
                 .columns = columns,
                 .mode = SCAN_ALL,
                 .visit = visit,
                 .context = context};
    int batch_size = MIN(queries.row_count, MAX_QUERY_BATCH_SIZE);
    [[gnu::cleanup(free_worker_buffers)]] ScanWorker worker = {};
    allocate_worker_buffers(&worker, index, batch_size);
    for (int first = 0; first < queries.row_count; first += batch_size) {
        scan_query_batch(&scan, &worker, first, MIN(batch_size, queries.row_count - first));
    }
}

void distance_index_estimate_distances(const DistanceIndex *index, const DistanceBlock *block,
                                       float *distances) {
    // An offset is 1 - relative_error times a squared norm.
    float margin_scale = index->relative_error / (1 - index->relative_error);
    const float *offsets = index->quantized.offsets + block->first_column;
    const float *lower_bounds = block->lower_bounds;
    float query_offset = block->query_offset;
    int column_count = block->column_count;
#pragma omp simd
    for (int i = 0; i < column_count; i++) {
        distances[i] = lower_bounds[i] + margin_scale * (query_offset + offsets[i]);
    }
    int near_offsets[DISTANCE_BLOCK_SIZE];
    int near_count = index->quantized.kernels->find_indices_below(
        distances, column_count, block->max_error, nullptr, near_offsets);
    for (int i = 0; i < near_count; i++) {
        distances[near_offsets[i]] = distance_index_compute_distance(
            index, block->query_row, block->first_column + near_offsets[i]);
    }
}

void distance_index_update_min_distance(const DistanceIndex *index, QuantizedMatrix *scratch,
                                        const float *row, int first_column, int column_count,
                                        float *min_distance) {
    if (column_count <= MAX_DIRECT_COLUMN_COUNT) {
        for (int column = first_column; column < first_column + column_count; column++) {
            *min_distance =
                fminf(*min_distance, distance_index_compute_distance(index, row, column));
        }
        return;
    }

    // The GEMM computes whole panels, so it may add columns at both ends.
    const RowKernels *kernels = scratch->kernels;
    float panel_bounds[DISTANCE_BLOCK_SIZE + 2 * MAX_PANEL_WIDTH];
    int leading_count = first_column % kernels->panel_width;
    float max_error = quantize_query(index, scratch, 0, row);
    compute_lower_bounds(index, scratch, 1, first_column - leading_count,
                         column_count + leading_count, panel_bounds);
    const float *lower_bounds = panel_bounds + leading_count;

    float upper_bound =
        fminf(*min_distance, kernels->find_min(lower_bounds, column_count) + max_error);
    int candidates[DISTANCE_BLOCK_SIZE];
    int candidate_count =
        kernels->find_indices_below(lower_bounds, column_count, upper_bound, nullptr, candidates);
    for (int i = 0; i < candidate_count && *min_distance > 0; i++) {
        float distance = distance_index_compute_distance(index, row, first_column + candidates[i]);
        *min_distance = fminf(*min_distance, distance);
    }
}
