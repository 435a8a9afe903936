#include <float.h>

#include "al/algorithms/herding_internal.h"
#include "core/base/exception.h"
#include "core/base/memory.h"

static constexpr int MIN_EAGER_SUPPORT_SIZE = 512;
static constexpr int BATCH_SIZE_PER_WORKER = 48;
static constexpr int LARGE_SUPPORTS_PER_WORKER = 3;
static constexpr int MAX_SKIPPED_PER_BATCH_ENTRY = 4;
// Covers the rounding error of a short f32 sum. A long sum adds half an ulp for each term.
static constexpr double BOUND_MARGIN = 1.0002;

double herding_update_gain(const HerdingState *state, HerdingCandidate *candidate) {
    return support_update_gain(candidate->support, &candidate->support_size,
                               state->problem->weights, state->coverages);
}

// An upper bound on the block's part of the gain of `row_index`. If `column_gains` is not nullptr,
// it also adds that row's part of each column's gain.
static double bound_block_gain(const HerdingState *state, const DistanceBlock *block, int row_index,
                               float *column_gains) {
    int first = block->first_column;
    HerdingGainArgs args = {.distances = block->lower_bounds,
                            .weights = state->problem->weights + first,
                            .coverages = state->coverages + first,
                            .column_count = block->column_count,
                            .gamma = state->kernel.gamma,
                            .row_weight = state->problem->weights[row_index],
                            .row_coverage = state->coverages[row_index],
                            .column_gains = column_gains ? column_gains + first : nullptr};
    return state->index.quantized.kernels->compute_herding_gain(&args);
}

// With m centers, a point is nearer than their own center to about n / m other points.
bool herding_can_store_adjacency(const HerdingState *state) {
    double point_count = state->index.points.row_count;
    int center_count = state->problem->labeled_count + state->step;
    return point_count * point_count / center_count < 0.6 * (double)state->max_bytes;
}

// Distances are symmetric, so each block of the upper triangle adds to a row and to its columns.
typedef struct {
    HerdingState *state;
    double *row_gains;
    float *column_gains; // worker_count x point_count
} AllPairsScan;

static bool bound_rows_and_columns(void *context, const DistanceBlock *block) {
    const AllPairsScan *scan = context;
    HerdingState *state = scan->state;
    float *column_gains =
        scan->column_gains + (size_t)block->worker_index * state->index.points.row_count;
    scan->row_gains[block->query_index] +=
        bound_block_gain(state, block, block->query_index, column_gains);
    if (state->adjacency.is_building) {
        adjacency_lists_add_block(&state->adjacency, state->index.quantized.kernels, block,
                                  state->thresholds);
    }
    return true;
}

static double sum_scanned_bound(const AllPairsScan *scan, int row_index, size_t worker_count) {
    const HerdingState *state = scan->state;
    size_t point_count = state->index.points.row_count;
    double diagonal_gain =
        (double)state->problem->weights[row_index] * (1 - state->coverages[row_index]);
    double gain = scan->row_gains[row_index] + diagonal_gain;
    for (size_t worker = 0; worker < worker_count; worker++) {
        gain += scan->column_gains[worker * point_count + row_index];
    }
    return gain * (BOUND_MARGIN + FLT_EPSILON / 2 * (double)point_count);
}

void herding_bound_all_candidates(HerdingState *state) {
    int point_count = state->index.points.row_count;
    size_t worker_count = cpu_get_thread_count();
    AUTO_FREE double *row_gains = NEW(double, point_count);
    AUTO_FREE float *column_gains = NEW(float, worker_count *point_count);
    AllPairsScan scan = {.state = state, .row_gains = row_gains, .column_gains = column_gains};
    if (!state->adjacency.is_complete && herding_can_store_adjacency(state)) {
        state->adjacency = adjacency_lists_init(point_count, state->max_bytes);
    }
    distance_index_scan(&state->index, state->index.points, SCAN_UPPER_TRIANGLE,
                        bound_rows_and_columns, &scan);
    if (state->adjacency.is_building) {
        adjacency_lists_finish(&state->adjacency);
    }
    // Rebuilds the heap in place: push number i writes no entry after i.
    int entry_count = state->heap.entry_count;
    state->heap.entry_count = 0;
    for (int i = 0; i < entry_count; i++) {
        HeapEntry entry = state->heap.entries[i];
        HerdingCandidate *candidate = &state->candidates[entry.item];
        if (!candidate->support) {
            candidate->updated_step = state->step;
            entry.value = fmin(entry.value, sum_scanned_bound(&scan, entry.item, worker_count));
        }
        heap_push(&state->heap, entry.item, entry.value);
    }
}

// The scan of one candidate. Aligned, so that the workers share no cache line.
typedef struct {
    alignas(CACHE_LINE_BYTES) double gain; // an upper bound, until the support is computed
    int *neighbor_indices;                 // a superset of the support
    int neighbor_count;
    int max_neighbor_count; // above it, the list is incomplete and no support is computed
} CandidateScan;

typedef struct {
    const HerdingState *state;
    int *row_indices;
    CandidateScan *scans;
    int candidate_count;
} CandidateBatch;

static bool scan_candidate_block(void *context, const DistanceBlock *block) {
    const CandidateBatch *batch = context;
    const HerdingState *state = batch->state;
    CandidateScan *scan = &batch->scans[block->query_index];
    scan->gain += bound_block_gain(state, block, batch->row_indices[block->query_index], nullptr);
    if (scan->neighbor_count > scan->max_neighbor_count) {
        return true;
    }
    int *indices = scan->neighbor_indices + scan->neighbor_count;
    int index_count = state->index.quantized.kernels->find_indices_below(
        block->lower_bounds, block->column_count, 0, state->thresholds + block->first_column,
        indices);
    for (int i = 0; i < index_count; i++) {
        indices[i] += block->first_column;
    }
    scan->neighbor_count += index_count;
    return true;
}

// Returns the exact gain.
static double compute_support(const HerdingState *state, int row_index, const int *neighbor_indices,
                              int neighbor_count) {
    HerdingCandidate *candidate = &state->candidates[row_index];
    candidate->support = memory_resize(nullptr, neighbor_count, sizeof(SupportEntry));
    candidate->support_size = neighbor_count;
    const float *row = matrix_get_row(state->problem->points, row_index);
    for (int i = 0; i < neighbor_count; i++) {
        float distance = distance_index_compute_distance(&state->index, row, neighbor_indices[i]);
        candidate->support[i] = (SupportEntry){
            .point_index = neighbor_indices[i],
            .kernel_value = coverage_kernel_evaluate(state->kernel, distance),
        };
    }
    double gain = herding_update_gain(state, candidate);
    candidate->support =
        memory_resize(candidate->support, candidate->support_size, sizeof(SupportEntry));
    return gain;
}

// Sets `scan->gain` to the candidate's new heap value.
static void finish_candidate_scan(const HerdingState *state, int row_index, CandidateScan *scan) {
    if (state->adjacency.is_complete) {
        scan->neighbor_indices =
            adjacency_lists_decode_row(&state->adjacency, row_index, &scan->neighbor_count);
        scan->max_neighbor_count = scan->neighbor_count;
    }
    state->candidates[row_index].updated_step = state->step;
    if (scan->neighbor_count > scan->max_neighbor_count) {
        scan->gain *= BOUND_MARGIN;
    } else {
        scan->gain =
            compute_support(state, row_index, scan->neighbor_indices, scan->neighbor_count);
    }
}

// Keeps the supports nearest the top of the heap, up to half of `max_bytes`. The others were wasted
// work, so the limit for eager supports is halved.
static void evict_supports(HerdingState *state) {
    state->support_entry_count = 0;
    state->max_eager_support_size = MAX(state->max_eager_support_size / 2, MIN_EAGER_SUPPORT_SIZE);
    for (int i = 0; i < state->heap.entry_count; i++) {
        HerdingCandidate *candidate = &state->candidates[state->heap.entries[i].item];
        size_t entry_count = state->support_entry_count + candidate->support_size;
        if (candidate->support && entry_count * sizeof(SupportEntry) <= state->max_bytes / 2) {
            candidate->support =
                memory_resize(candidate->support, candidate->support_size, sizeof(SupportEntry));
            state->support_entry_count = entry_count;
        } else {
            free(candidate->support);
            candidate->support = nullptr;
        }
    }
}

// How many supports of unlimited size a batch may compute.
static int get_max_large_support_count(const HerdingState *state) {
    size_t affordable_count =
        state->max_bytes / state->index.points.row_count / (sizeof(int) + sizeof(SupportEntry));
    size_t useful_count = (size_t)LARGE_SUPPORTS_PER_WORKER * cpu_get_thread_count();
    return (int)MIN(useful_count, affordable_count + 1);
}

static void candidate_batch_deinit(CandidateBatch *batch) {
    for (int i = 0; i < batch->candidate_count; i++) {
        free(batch->scans[i].neighbor_indices);
    }
}

static void add_to_batch(CandidateBatch *batch, int row_index, int max_neighbor_count) {
    CandidateScan scan = {.max_neighbor_count = max_neighbor_count};
    if (!batch->state->adjacency.is_complete) {
        scan.neighbor_indices =
            memory_resize(nullptr, max_neighbor_count + DISTANCE_BLOCK_SIZE, sizeof(int));
    }
    batch->scans[batch->candidate_count] = scan;
    batch->row_indices[batch->candidate_count] = row_index;
    batch->candidate_count++;
}

// Pops candidates into `batch`, and the entries that it passes over into `skipped_entries`. Returns
// the number of those.
static int fill_batch(HerdingState *state, CandidateBatch *batch, int max_batch_size,
                      HeapEntry *skipped_entries) {
    int max_skipped_count = MAX_SKIPPED_PER_BATCH_ENTRY * max_batch_size;
    int max_large_count = get_max_large_support_count(state);
    int skipped_count = 0;
    int large_count = 0;
    while (batch->candidate_count < max_batch_size && skipped_count < max_skipped_count &&
           state->heap.entry_count > 0 && state->heap.entries[0].value > 0) {
        HeapEntry entry = heap_pop(&state->heap);
        const HerdingCandidate *candidate = &state->candidates[entry.item];
        // Only the support can tighten a bound that is current, however large it is.
        bool is_current = candidate->updated_step == state->step;
        if (candidate->support || (is_current && large_count >= max_large_count)) {
            skipped_entries[skipped_count++] = entry;
        } else if (is_current) {
            add_to_batch(batch, entry.item, state->index.points.row_count);
            large_count++;
        } else {
            add_to_batch(batch, entry.item, state->max_eager_support_size);
        }
    }
    return skipped_count;
}

void herding_bound_top_candidates(HerdingState *state) {
    if (state->support_entry_count * sizeof(SupportEntry) > state->max_bytes) {
        evict_supports(state);
    }
    int max_batch_size = BATCH_SIZE_PER_WORKER * cpu_get_thread_count();
    AUTO_FREE HeapEntry *skipped_entries =
        NEW(HeapEntry, MAX_SKIPPED_PER_BATCH_ENTRY * max_batch_size);
    AUTO_FREE int *row_indices = NEW(int, max_batch_size);
    AUTO_FREE CandidateScan *scans =
        memory_allocate_aligned(max_batch_size * sizeof(CandidateScan));
    [[gnu::cleanup(candidate_batch_deinit)]] CandidateBatch batch = {
        .state = state, .row_indices = row_indices, .scans = scans};
    int skipped_count = fill_batch(state, &batch, max_batch_size, skipped_entries);

    if (!state->adjacency.is_complete) {
        RowSet queries = {.matrix = state->problem->points,
                          .row_indices = row_indices,
                          .row_count = batch.candidate_count};
        distance_index_scan(&state->index, queries, SCAN_ALL, scan_candidate_block, &batch);
    }
    Exception exception = {};
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < batch.candidate_count; i++) {
        CATCH_EXCEPTION(&exception, finish_candidate_scan(state, row_indices[i], &scans[i]));
    }
    exception_rethrow(&exception);

    for (int i = 0; i < batch.candidate_count; i++) {
        heap_push(&state->heap, row_indices[i], scans[i].gain);
        const HerdingCandidate *candidate = &state->candidates[row_indices[i]];
        if (candidate->support) {
            state->support_entry_count += candidate->support_size;
            state->f32_distance_count += scans[i].neighbor_count;
        }
    }
    for (int i = 0; i < skipped_count; i++) {
        heap_push(&state->heap, skipped_entries[i].item, skipped_entries[i].value);
    }
}
