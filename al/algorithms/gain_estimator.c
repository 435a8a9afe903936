#include "al/algorithms/gain_estimator.h"

#include <float.h>

#include "core/base/exception.h"

// A point is compared with about this many times 1 + ln(n / NEAR_POINT_COUNT) others.
static constexpr double NEAR_POINT_COUNT = 512;
// Terms are summed in f32 for this many points, and then in f64: a gain may fall by a factor of
// 10,000, and its rounding error must stay smaller.
static constexpr int SOURCE_BATCH_SIZE = 96;
// A point with this coverage adds to no gain.
static constexpr float FULL_COVERAGE = 1;

GainEstimator gain_estimator_create(CoveredPoints points, bool uses_all_pairs,
                                    AllocationList *allocations) {
    const CellPartition *partition = points.partition;
    size_t cell_count = partition->cell_count;
    int point_count = points.index->points.row_count;
    GainEstimator estimator = {
        .points = points,
        .sample_sizes = ALLOCATION_LIST_NEW(allocations, int, cell_count *cell_count),
        .applied_coverages = ALLOCATION_LIST_NEW(allocations, float, point_count),
        .gains = ALLOCATION_LIST_NEW(allocations, double, point_count),
    };
    for (int column = 0; column < point_count; column++) {
        estimator.applied_coverages[column] = FULL_COVERAGE;
    }
    for (int source = 0; source < partition->cell_count; source++) {
        Range sources = cell_partition_get_range(partition, source);
        const int *nearest_cells = cell_partition_get_nearest_cells(partition, source);
        int nearer_count = 0;
        for (size_t rank = 0; rank < cell_count; rank++) {
            Range targets = cell_partition_get_range(partition, nearest_cells[rank]);
            nearer_count += targets.end - targets.first;
            double fraction = uses_all_pairs ? 1 : fmin(NEAR_POINT_COUNT / MAX(nearer_count, 1), 1);
            estimator.sample_sizes[nearest_cells[rank] * cell_count + source] =
                (int)ceil(fraction * (sources.end - sources.first));
        }
    }
    return estimator;
}

// The points whose coverage differs from the applied one.
typedef struct {
    int *columns;      // ascending
    int *cell_offsets; // into `columns`; cell_count + 1
} ChangedPoints;

// Sampled points, whose terms are added to the gains of one target cell.
typedef struct {
    GainEstimator *estimator;
    Range targets;
    float *gain_changes; // for each target
    int source_count;
    int columns[SOURCE_BATCH_SIZE];
    int row_indices[SOURCE_BATCH_SIZE];
    float weights[SOURCE_BATCH_SIZE];    // divided by the sampled fraction
    float thresholds[SOURCE_BATCH_SIZE]; // a target at this squared distance has no old or new term
} SourceBatch;

// Adds weight * max(0, k - coverage) to `gains`, for each of `distances`.
static void add_terms(const CoveredPoints *points, const float *distances, int distance_count,
                      float weight, float coverage, float *gains) {
    if (coverage == FULL_COVERAGE) {
        return;
    }
    if (points->kernel.gamma == 0) {
        float squared_radius = points->kernel.squared_radius;
#pragma omp simd
        for (int i = 0; i < distance_count; i++) {
            gains[i] += distances[i] < squared_radius ? weight : 0;
        }
        return;
    }
    static const float ZEROS[DISTANCE_BLOCK_SIZE] = {}; // the row's own gain is not needed
    points->index->quantized.kernels->compute_herding_gain(
        &(HerdingGainArgs){.distances = distances,
                           .weights = ZEROS,
                           .coverages = ZEROS,
                           .column_count = distance_count,
                           .gamma = points->kernel.gamma,
                           .row_weight = weight,
                           .row_coverage = coverage,
                           .column_gains = gains});
}

static bool replace_block_terms(void *context, const DistanceBlock *block) {
    const SourceBatch *batch = context;
    const CoveredPoints *points = &batch->estimator->points;
    float min_bound =
        points->index->quantized.kernels->find_min(block->lower_bounds, block->column_count);
    if (min_bound >= batch->thresholds[block->query_index]) {
        return true;
    }
    int source = batch->columns[block->query_index];
    float distances[DISTANCE_BLOCK_SIZE];
    distance_index_estimate_distances(points->index, block, distances);
    // A point's term in its own gain is not sampled.
    if (source >= block->first_column && source < block->first_column + block->column_count) {
        distances[source - block->first_column] = FLT_MAX;
    }
    float weight = batch->weights[block->query_index];
    float *gain_changes = batch->gain_changes + (block->first_column - batch->targets.first);
    add_terms(points, distances, block->column_count, weight, points->coverages[source],
              gain_changes);
    add_terms(points, distances, block->column_count, -weight,
              batch->estimator->applied_coverages[source], gain_changes);
    return true;
}

static void flush_batch(SourceBatch *batch) {
    if (batch->source_count == 0) {
        return;
    }
    const DistanceIndex *index = batch->estimator->points.index;
    RowSet sources = {.matrix = index->points.matrix,
                      .row_indices = batch->row_indices,
                      .row_count = batch->source_count};
    distance_index_scan_columns(index, sources, batch->targets, replace_block_terms, batch);
    for (int i = 0; i < batch->targets.end - batch->targets.first; i++) {
        batch->estimator->gains[batch->targets.first + i] += batch->gain_changes[i];
        batch->gain_changes[i] = 0;
    }
    batch->source_count = 0;
}

static void add_source(SourceBatch *batch, int column, float inverse_fraction) {
    const CoveredPoints *points = &batch->estimator->points;
    batch->columns[batch->source_count] = column;
    batch->row_indices[batch->source_count] = points->partition->row_indices[column];
    batch->weights[batch->source_count] = inverse_fraction * points->weights[column];
    batch->thresholds[batch->source_count] = coverage_kernel_get_threshold(
        points->kernel,
        MIN(points->coverages[column], batch->estimator->applied_coverages[column]));
    batch->source_count++;
    if (batch->source_count == SOURCE_BATCH_SIZE) {
        flush_batch(batch);
    }
}

[[gnu::noinline]] static void update_cell(GainEstimator *estimator, ChangedPoints changed,
                                          int target_cell) {
    const CellPartition *partition = estimator->points.partition;
    Range targets = cell_partition_get_range(partition, target_cell);
    AUTO_FREE float *gain_changes = NEW(float, targets.end - targets.first);
    SourceBatch batch = {.estimator = estimator, .targets = targets, .gain_changes = gain_changes};
    const int *sample_sizes = estimator->sample_sizes + (size_t)target_cell * partition->cell_count;
    for (int cell = 0; cell < partition->cell_count; cell++) {
        Range sources = cell_partition_get_range(partition, cell);
        int sample_end = sources.first + sample_sizes[cell];
        for (int i = changed.cell_offsets[cell];
             i < changed.cell_offsets[cell + 1] && changed.columns[i] < sample_end; i++) {
            add_source(&batch, changed.columns[i],
                       (float)(sources.end - sources.first) / (float)sample_sizes[cell]);
        }
    }
    flush_batch(&batch);
}

// Returns the number of points.
static int list_changed_points(const GainEstimator *estimator, ChangedPoints changed) {
    const CoveredPoints *points = &estimator->points;
    int changed_count = 0;
    for (int cell = 0; cell < points->partition->cell_count; cell++) {
        Range columns = cell_partition_get_range(points->partition, cell);
        for (int column = columns.first; column < columns.end; column++) {
            if (points->coverages[column] != estimator->applied_coverages[column] &&
                points->weights[column] > 0) {
                changed.columns[changed_count++] = column;
            }
        }
        changed.cell_offsets[cell + 1] = changed_count;
    }
    return changed_count;
}

void gain_estimator_update(GainEstimator *estimator) {
    const CoveredPoints *points = &estimator->points;
    int cell_count = points->partition->cell_count;
    AUTO_FREE int *columns = memory_resize(nullptr, points->index->points.row_count, sizeof(int));
    AUTO_FREE int *cell_offsets = NEW(int, cell_count + 1);
    ChangedPoints changed = {.columns = columns, .cell_offsets = cell_offsets};
    int changed_count = list_changed_points(estimator, changed);
    if (changed_count == 0) {
        return;
    }
    Exception exception = {};
#pragma omp parallel for schedule(dynamic)
    for (int cell = 0; cell < cell_count; cell++) {
        CATCH_EXCEPTION(&exception, update_cell(estimator, changed, cell));
    }
    exception_rethrow(&exception);
    for (int i = 0; i < changed_count; i++) {
        int column = columns[i];
        double increase = (double)points->coverages[column] - estimator->applied_coverages[column];
        estimator->gains[column] -= points->weights[column] * increase;
        estimator->applied_coverages[column] = points->coverages[column];
    }
}
