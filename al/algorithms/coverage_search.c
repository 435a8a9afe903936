#include "al/algorithms/coverage_search.h"

#include "al/algorithms/gain_estimator.h"
#include "al/algorithms/heap.h"
#include "al/algorithms/support_scan.h"
#include "core/base/context.h"
#include "core/base/sort.h"

// The candidates of one scan. Reading the index takes about as long as their GEMM.
static constexpr int BATCH_SIZE = 16;
// The limit on the stored supports.
static constexpr size_t MAX_ENTRIES_PER_POINT = 16;
// The rounding error of an estimate from all pairs, as a fraction of its initial value.
static constexpr double ESTIMATE_TOLERANCE = 1e-5;

typedef enum : char {
    STATUS_EXCLUDED,
    STATUS_ESTIMATED,
    STATUS_VERIFIED, // it has a support
} CandidateStatus;

// Unless noted, arrays are indexed by column, which is a position in `partition.row_indices`.
struct CoverageSearch {
    AllocationList allocations;
    CellPartition partition;
    DistanceIndex index;
    GainEstimator estimator;
    SupportScanConfig scan_config;
    bool is_exact;
    int *columns; // by row
    float *weights;
    float *coverages;
    float *thresholds;
    CandidateStatus *statuses;
    double *max_gains;  // the last verified gain, or infinity; gains only fall
    double *tolerances; // of the estimates; nullptr unless `is_exact`
    Support *supports;
    int *verified_columns;
    int verified_count;
};

typedef struct {
    int row_index;
    double score;
} ScoredCandidate;

static void set_coverage(CoverageSearch *search, int column, float coverage) {
    search->coverages[column] = coverage;
    search->thresholds[column] =
        search->weights[column] > 0
            ? coverage_kernel_get_threshold(search->scan_config.kernel, coverage)
            : -INFINITY;
}

static void copy_problem(CoverageSearch *search, const CoverageProblem *problem) {
    AllocationList *allocations = &search->allocations;
    int point_count = problem->points.row_count;
    search->is_exact = problem->is_exact;
    search->columns = ALLOCATION_LIST_NEW(allocations, int, point_count);
    search->weights = ALLOCATION_LIST_NEW(allocations, float, point_count);
    search->coverages = ALLOCATION_LIST_NEW(allocations, float, point_count);
    search->thresholds = ALLOCATION_LIST_NEW(allocations, float, point_count);
    search->statuses = ALLOCATION_LIST_NEW(allocations, CandidateStatus, point_count);
    search->max_gains = ALLOCATION_LIST_NEW(allocations, double, point_count);
    search->supports = ALLOCATION_LIST_NEW(allocations, Support, point_count);
    search->verified_columns = ALLOCATION_LIST_NEW(allocations, int, point_count);
    search->scan_config = (SupportScanConfig){.index = &search->index,
                                              .kernel = problem->kernel,
                                              .thresholds = search->thresholds,
                                              .uses_f32_distances = problem->is_exact};
    for (int column = 0; column < point_count; column++) {
        int row_index = search->partition.row_indices[column];
        search->columns[row_index] = column;
        search->weights[column] = problem->weights ? problem->weights[row_index] : 1;
        set_coverage(search, column, problem->coverages[row_index]);
        search->statuses[column] =
            problem->is_candidate[row_index] ? STATUS_ESTIMATED : STATUS_EXCLUDED;
        search->max_gains[column] = INFINITY;
    }
}

CoverageSearch *coverage_search_create(const CoverageProblem *problem) {
    OWNED(CoverageSearch) *search = NEW(CoverageSearch, 1);
    int point_count = problem->points.row_count;
    search->partition = cell_partition_create(problem->points, &search->allocations);
    RowSet sorted_points = {.matrix = problem->points,
                            .row_indices = search->partition.row_indices,
                            .row_count = point_count};
    search->index = distance_index_init(sorted_points, point_count);
    copy_problem(search, problem);
    CoveredPoints points = {.partition = &search->partition,
                            .index = &search->index,
                            .kernel = problem->kernel,
                            .weights = search->weights,
                            .coverages = search->coverages};
    search->estimator = gain_estimator_create(points, problem->is_exact, &search->allocations);
    gain_estimator_update(&search->estimator);
    if (problem->is_exact) {
        search->tolerances = ALLOCATION_LIST_NEW(&search->allocations, double, point_count);
        for (int column = 0; column < point_count; column++) {
            search->tolerances[column] = ESTIMATE_TOLERANCE * search->estimator.gains[column];
        }
    }
    return TAKE(search);
}

void coverage_search_destroy(CoverageSearch *search) {
    if (!search) {
        return;
    }
    for (int i = 0; i < search->verified_count; i++) {
        free(search->supports[search->verified_columns[i]].entries);
    }
    distance_index_deinit(&search->index);
    allocation_list_deinit(&search->allocations);
    free(search);
}

static double get_estimated_gain(const CoverageSearch *search, int column) {
    double gain =
        search->estimator.gains[column] + (search->tolerances ? search->tolerances[column] : 0);
    gain = MAX(gain, 0);
    return MIN(gain, search->max_gains[column]);
}

double coverage_search_get_gain(const CoverageSearch *search, int row_index) {
    int column = search->columns[row_index];
    return search->statuses[column] == STATUS_VERIFIED ? search->max_gains[column]
                                                       : get_estimated_gain(search, column);
}

static bool is_better(ScoredCandidate a, ScoredCandidate b) {
    return a.score > b.score || (a.score == b.score && a.row_index < b.row_index);
}

static ScoredCandidate score_candidate(const CoverageSearch *search, CandidateScore score,
                                       int column, double gain) {
    int row_index = search->partition.row_indices[column];
    return (ScoredCandidate){.row_index = row_index,
                             .score = candidate_score_evaluate(score, row_index, gain)};
}

static void update_verified_gain(CoverageSearch *search, int column) {
    Support *support = &search->supports[column];
    int previous_count = support->entry_count;
    search->max_gains[column] = support_update_gain(support->entries, &support->entry_count,
                                                    search->weights, search->coverages);
    if (support->entry_count < previous_count) {
        support->entries =
            memory_resize(support->entries, support->entry_count, sizeof(SupportEntry));
    }
}

// Improves on `best` with the verified candidates from position `first` on. It updates only the
// gains that can do so.
static ScoredCandidate find_best_verified(CoverageSearch *search, CandidateScore score, int first,
                                          ScoredCandidate best) {
    // The newest come first, because they are the likeliest to win.
    for (int i = search->verified_count - 1; i >= first; i--) {
        int column = search->verified_columns[i];
        if (search->statuses[column] != STATUS_VERIFIED ||
            !is_better(score_candidate(search, score, column, search->max_gains[column]), best)) {
            continue;
        }
        update_verified_gain(search, column);
        ScoredCandidate candidate =
            score_candidate(search, score, column, search->max_gains[column]);
        best = is_better(candidate, best) ? candidate : best;
    }
    return best;
}

// Writes the BATCH_SIZE unverified candidates with the highest estimated scores in ascending order,
// or all if there are fewer. Returns their number.
static int list_top_estimates(const CoverageSearch *search, CandidateScore score,
                              int *row_indices) {
    // Negated, so that the worst candidate is on top.
    [[gnu::cleanup(heap_deinit)]] Heap heap = heap_init(BATCH_SIZE + 1);
    double min_score = -INFINITY;
    for (int column = 0; column < search->index.points.row_count; column++) {
        ScoredCandidate candidate =
            score_candidate(search, score, column, get_estimated_gain(search, column));
        if (candidate.score < min_score || search->statuses[column] != STATUS_ESTIMATED) {
            continue;
        }
        heap_push(&heap, -candidate.row_index, -candidate.score);
        if (heap.entry_count > BATCH_SIZE) {
            heap_pop(&heap);
            min_score = -heap.entries[0].value;
        }
    }
    int candidate_count = heap.entry_count;
    for (int i = 0; i < candidate_count; i++) {
        row_indices[i] = -heap_pop(&heap).item;
    }
    return candidate_count;
}

static void free_batch_supports(Support (*supports)[BATCH_SIZE]) {
    for (int i = 0; i < BATCH_SIZE; i++) {
        free((*supports)[i].entries);
    }
}

static void verify_candidates(CoverageSearch *search, const int *row_indices, int candidate_count) {
    RowSet candidates = {.matrix = search->index.points.matrix,
                         .row_indices = row_indices,
                         .row_count = candidate_count};
    [[gnu::cleanup(free_batch_supports)]] Support supports[BATCH_SIZE] = {};
    support_scan_run(&search->scan_config, candidates, supports);
    for (int i = 0; i < candidate_count; i++) {
        int column = search->columns[row_indices[i]];
        search->supports[column] =
            (Support){.entries = TAKE(supports[i].entries), .entry_count = supports[i].entry_count};
        search->statuses[column] = STATUS_VERIFIED;
        search->verified_columns[search->verified_count++] = column;
        update_verified_gain(search, column);
    }
}

static void release_support(CoverageSearch *search, int column) {
    free(search->supports[column].entries);
    search->supports[column] = (Support){};
}

// Above the memory limit, keeps the supports of the highest gains, up to half of that limit.
static void evict_supports(CoverageSearch *search) {
    size_t max_entry_count = MAX_ENTRIES_PER_POINT * search->index.points.row_count;
    size_t entry_count = 0;
    AUTO_FREE double *gains = NEW(double, search->verified_count);
    for (int i = 0; i < search->verified_count; i++) {
        entry_count += search->supports[search->verified_columns[i]].entry_count;
        gains[i] = search->max_gains[search->verified_columns[i]];
    }
    if (entry_count <= max_entry_count) {
        return;
    }
    AUTO_FREE int *order = argsort_descending(gains, search->verified_count);
    AUTO_FREE int *columns = copy_ints(search->verified_columns, search->verified_count);
    while (entry_count > max_entry_count / 2) {
        int column = columns[order[--search->verified_count]];
        entry_count -= search->supports[column].entry_count;
        release_support(search, column);
        if (search->statuses[column] == STATUS_VERIFIED) {
            search->statuses[column] = STATUS_ESTIMATED;
        }
    }
    for (int i = 0; i < search->verified_count; i++) {
        search->verified_columns[i] = columns[order[search->verified_count - 1 - i]];
    }
}

int coverage_search_find_best(CoverageSearch *search, CandidateScore score) {
    context_throw_if_canceled();
    gain_estimator_update(&search->estimator);
    ScoredCandidate best =
        find_best_verified(search, score, 0, (ScoredCandidate){.score = -INFINITY});
    // A sampled estimate is often too high, so only the exact search verifies until none is.
    do {
        int row_indices[BATCH_SIZE];
        int candidate_count = list_top_estimates(search, score, row_indices);
        if (candidate_count == 0) {
            break;
        }
        int top_column = search->columns[row_indices[candidate_count - 1]];
        double top_gain = get_estimated_gain(search, top_column);
        if (!is_better(score_candidate(search, score, top_column, top_gain), best)) {
            break;
        }
        evict_supports(search);
        int first_new = search->verified_count;
        verify_candidates(search, row_indices, candidate_count);
        best = find_best_verified(search, score, first_new, best);
    } while (search->is_exact);
    return best.row_index;
}

void coverage_search_add_center(CoverageSearch *search, int row_index) {
    int column = search->columns[row_index];
    if (search->statuses[column] != STATUS_VERIFIED) {
        verify_candidates(search, &row_index, 1);
    }
    update_verified_gain(search, column);
    const Support *support = &search->supports[column];
    for (int i = 0; i < support->entry_count; i++) {
        set_coverage(search, support->entries[i].point_index, support->entries[i].kernel_value);
    }
    release_support(search, column);
    search->statuses[column] = STATUS_EXCLUDED;
}
