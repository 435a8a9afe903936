#include "al/algorithms/herding.h"

#include "al/algorithms/coverage_search.h"
#include "al/algorithms/herding_internal.h"
#include "al/algorithms/neighbors.h"
#include "core/base/context.h"
#include "core/base/hash.h"
#include "core/base/memory.h"

static constexpr int INITIAL_EAGER_SUPPORT_SIZE = 2048;
static constexpr size_t MIN_MEMORY_LIMIT_BYTES = 44 << 20;
// With fewer selections left, building the adjacency lists costs more than it saves.
static constexpr int MIN_BUDGET_FOR_ADJACENCY = 40;
// After this many batches in one step, a scan of all pairs is considered.
static constexpr int BATCH_COUNT_BEFORE_FULL_SCAN = 8;
// An f32 distance costs as much as about ten quantized ones.
static constexpr double MAX_F32_DISTANCES_PER_PAIR = 0.125;
static constexpr double MIN_F32_DISTANCE_LIMIT = 1 << 20;
// Wider rows fall out of the cache, which raises that cost and so lowers both limits.
static constexpr double MAX_CACHED_DIMENSION = 768;
static constexpr int NO_CANDIDATE = -1;

// Whether so many stale bounds exceed the best current one that a scan of all pairs is cheaper than
// further batches.
static bool are_most_bounds_stale(const HerdingState *state) {
    double max_current_value = 0;
    for (int i = 0; i < state->heap.entry_count; i++) {
        HeapEntry entry = state->heap.entries[i];
        if (state->candidates[entry.item].updated_step == state->step) {
            max_current_value = fmax(max_current_value, entry.value);
        }
    }
    int stale_count = 0;
    for (int i = 0; i < state->heap.entry_count; i++) {
        HeapEntry entry = state->heap.entries[i];
        const HerdingCandidate *candidate = &state->candidates[entry.item];
        stale_count += candidate->updated_step != state->step && !candidate->support &&
                       entry.value > max_current_value;
    }
    return stale_count > 0.6 * state->index.points.row_count;
}

// In many dimensions, gains can differ by less than the margin of their bounds. Each step then
// computes the supports of most candidates.
static bool are_bounds_too_loose(const HerdingState *state) {
    double point_count = state->index.points.row_count;
    double width_factor = fmin(1, MAX_CACHED_DIMENSION / state->problem->points.column_count);
    return (double)state->f32_distance_count >
           width_factor *
               fmax(MAX_F32_DISTANCES_PER_PAIR * point_count * point_count, MIN_F32_DISTANCE_LIMIT);
}

// Returns NO_CANDIDATE once the bounds are too loose.
static int pop_best_candidate(HerdingState *state, int remaining_budget) {
    bool has_tried_adjacency = state->adjacency.row_count > 0;
    if (!has_tried_adjacency && remaining_budget >= MIN_BUDGET_FOR_ADJACENCY &&
        herding_can_store_adjacency(state)) {
        herding_bound_all_candidates(state);
    }
    int batch_count = 0;
    while (true) {
        HeapEntry top = state->heap.entries[0];
        HerdingCandidate *candidate = &state->candidates[top.item];
        if (top.value == 0 || (candidate->support && candidate->updated_step == state->step)) {
            return heap_pop(&state->heap).item;
        }
        if (candidate->support) {
            heap_pop(&state->heap);
            candidate->updated_step = state->step;
            heap_push(&state->heap, top.item, herding_update_gain(state, candidate));
            continue;
        }
        if (are_bounds_too_loose(state)) {
            return NO_CANDIDATE;
        }
        herding_bound_top_candidates(state);
        batch_count++;
        if (batch_count == BATCH_COUNT_BEFORE_FULL_SCAN && !state->adjacency.is_complete &&
            are_most_bounds_stale(state)) {
            herding_bound_all_candidates(state);
        }
    }
}

// Raises the coverage of the support of `row_index`, and starts the next step.
static void add_center(HerdingState *state, int row_index) {
    HerdingCandidate *candidate = &state->candidates[row_index];
    const float *row = matrix_get_row(state->problem->points, row_index);
    for (int i = 0; candidate->support && i < candidate->support_size; i++) {
        int n = candidate->support[i].point_index;
        float distance = distance_index_compute_distance(&state->index, row, n);
        state->coverages[n] = fmaxf(state->coverages[n], candidate->support[i].kernel_value);
        state->thresholds[n] = distance > 0 ? fminf(distance, state->thresholds[n]) : -INFINITY;
    }
    free(candidate->support);
    candidate->support = nullptr;
    state->step++;
}

typedef struct {
    Hash hash;
    int row_index;
} RowHash;

static int compare_row_hashes(const void *left, const void *right) {
    const RowHash *a = left;
    const RowHash *b = right;
    int order = hash_compare(&a->hash, &b->hash);
    return order != 0 ? order : a->row_index - b->row_index;
}

// Among duplicate rows the first wins every tie, and leaves the others a gain of 0.
static void push_candidates(HerdingState *state) {
    const HerdingProblem *problem = state->problem;
    size_t row_bytes = problem->points.column_count * sizeof(float);
    AUTO_FREE RowHash *hashes = NEW(RowHash, problem->candidate_count);
#pragma omp parallel for
    for (int i = 0; i < problem->candidate_count; i++) {
        int row_index = problem->candidate_indices[i];
        Hash hash = hash_bytes((Hash){}, matrix_get_row(problem->points, row_index), row_bytes);
        hashes[i] = (RowHash){.hash = hash, .row_index = row_index};
    }
    qsort(hashes, problem->candidate_count, sizeof(RowHash), compare_row_hashes);
    for (int i = 0; i < problem->candidate_count; i++) {
        bool is_duplicate = i > 0 && hash_equals(hashes[i].hash, hashes[i - 1].hash);
        heap_push(&state->heap, hashes[i].row_index, is_duplicate ? 0 : INFINITY);
    }
}

static CoverageKernel create_kernel(const HerdingProblem *problem) {
    return (CoverageKernel){
        .gamma = (float)fmin(1 / (problem->length_scale * problem->length_scale), 1e30)};
}

static HerdingState herding_state_init(const HerdingProblem *problem) {
    Matrix points = problem->points;
    // First, because its scan can be canceled.
    float *labeled_distances =
        neighbors_compute_min_distances(points, problem->labeled_indices, problem->labeled_count);
    HerdingState state = {
        .problem = problem,
        .index = distance_index_init(row_set_from_matrix(points), points.row_count),
        .kernel = create_kernel(problem),
        .coverages = NEW(float, points.row_count),
        .thresholds = labeled_distances,
        .candidates = NEW(HerdingCandidate, points.row_count),
        .heap = heap_init(problem->candidate_count),
        .step = 1,
        .max_bytes =
            MAX(MIN_MEMORY_LIMIT_BYTES, (size_t)points.row_count * points.column_count / 2),
        .max_eager_support_size = INITIAL_EAGER_SUPPORT_SIZE,
    };
    float max_distance = coverage_kernel_get_threshold(state.kernel, 0);
    for (int n = 0; n < points.row_count; n++) {
        float labeled_distance = state.thresholds[n];
        state.coverages[n] = coverage_kernel_evaluate(state.kernel, labeled_distance);
        bool can_add_gain = problem->weights[n] > 0 && labeled_distance > 0;
        state.thresholds[n] = can_add_gain ? fminf(labeled_distance, max_distance) : -INFINITY;
    }
    return state;
}

static void herding_state_deinit(HerdingState *state) {
    for (int i = 0; i < state->problem->points.row_count; i++) {
        free(state->candidates[i].support);
    }
    free(state->candidates);
    free(state->coverages);
    free(state->thresholds);
    heap_deinit(&state->heap);
    adjacency_lists_deinit(&state->adjacency);
    distance_index_deinit(&state->index);
}

// Returns the number of selections, which is below `budget` if the bounds became too loose.
static int select_by_bounds(const HerdingProblem *problem, int budget, int *selected_indices) {
    [[gnu::cleanup(herding_state_deinit)]] HerdingState state = herding_state_init(problem);
    push_candidates(&state);
    herding_bound_all_candidates(&state);
    for (int i = 0; i < budget; i++) {
        context_throw_if_canceled();
        selected_indices[i] = pop_best_candidate(&state, budget - i);
        if (selected_indices[i] == NO_CANDIDATE) {
            return i;
        }
        add_center(&state, selected_indices[i]);
    }
    return budget;
}

// A search in which the labeled rows and `selected_indices` are centers.
static CoverageSearch *create_search(const HerdingProblem *problem, const int *selected_indices,
                                     int selected_count) {
    Matrix points = problem->points;
    AUTO_FREE bool *is_candidate = NEW(bool, points.row_count);
    for (int i = 0; i < problem->candidate_count; i++) {
        is_candidate[problem->candidate_indices[i]] = true;
    }
    int center_count = problem->labeled_count + selected_count;
    AUTO_FREE int *center_indices = NEW(int, center_count);
    for (int i = 0; i < center_count; i++) {
        center_indices[i] =
            i < selected_count ? selected_indices[i] : problem->labeled_indices[i - selected_count];
        is_candidate[center_indices[i]] = false;
    }
    CoverageKernel kernel = create_kernel(problem);
    AUTO_FREE float *coverages =
        neighbors_compute_min_distances(points, center_indices, center_count);
    for (int n = 0; n < points.row_count; n++) {
        coverages[n] = coverage_kernel_evaluate(kernel, coverages[n]);
    }
    return coverage_search_create(&(CoverageProblem){.points = points,
                                                     .kernel = kernel,
                                                     .weights = problem->weights,
                                                     .coverages = coverages,
                                                     .is_candidate = is_candidate,
                                                     .is_exact = !problem->is_approximate});
}

void herding_select(const HerdingProblem *problem, int budget, int *selected_indices) {
    int selected_count =
        problem->is_approximate ? 0 : select_by_bounds(problem, budget, selected_indices);
    if (selected_count == budget) {
        return;
    }
    OWNED(CoverageSearch) *search = create_search(problem, selected_indices, selected_count);
    for (int i = selected_count; i < budget; i++) {
        selected_indices[i] = coverage_search_find_best(search, SCORE_BY_GAIN);
        coverage_search_add_center(search, selected_indices[i]);
    }
}
