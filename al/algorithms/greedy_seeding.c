// Scoring every trial against every point would cost 2 + ln k of Lloyd's iterations. So on a large
// pool, trials are drawn from and scored on an importance sample. A point at squared distance D
// from its nearest center enters it with probability p = min(1, m D / inertia) and weight 1 / p,
// which keeps both estimates unbiased and, unlike a uniform sample, retains small distant classes.
//
// The trials of several steps are drawn and scanned in one batch. Each is then accepted with
// probability (D now) / (D when drawn), which gives the distribution of a draw made now.
#include "al/algorithms/greedy_seeding.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sort.h"

// A pool of at most this many points is not sampled.
static constexpr int MIN_SAMPLE_COUNT = 512;
static constexpr int SAMPLES_PER_CENTER = 4;
// Limits the cost of scoring to less than one iteration over the pool.
static constexpr int MIN_POINTS_PER_SAMPLE = 4;
// Once the sample's inertia falls to this fraction, too few of its points carry the remainder.
static constexpr double RESAMPLING_INERTIA_FRACTION = 0.25;
// A batch adds at most one center for every so many selected, so that few trials are rejected.
static constexpr int CENTERS_PER_BATCH_STEP = 4;
static constexpr int MAX_BATCH_TRIAL_COUNT = 192;
// Scores use the index's lower bounds where their error is below this fraction of D.
static constexpr float MAX_RELATIVE_ERROR = 0.02F;

typedef struct {
    Matrix points;
    float *centers;
    int center_count;
    int selected_count;
    Neighbor *nearest; // the nearest center of each point
    Rng rng;
} SeedingState;

// The sample points that may be nearer to a trial than to their centers, with lower bounds on
// their squared distances. Centers only get nearer, so the list serves whenever it is drawn again.
typedef struct {
    Neighbor *neighbors;
    int neighbor_count;
    int capacity;
    bool is_computed;
} NeighborList;

typedef struct {
    int position; // in the sample
    double rejection_distance;
} PendingTrial;

typedef struct {
    AllocationList allocations;
    DistanceIndex index;
    RowSet omitted_rows;
    float *distances; // squared, to the nearest center
    double *weights;
    double *cumulative_inertia;
    double min_inertia;
    NeighborList *neighbor_lists;
    PendingTrial pending_trials[MAX_BATCH_TRIAL_COUNT];
    int pending_count;
} ImportanceSample;

typedef struct {
    ImportanceSample *sample;
    int positions[MAX_BATCH_TRIAL_COUNT];
} TrialScan;

static int compute_trials_per_center(int center_count) {
    return 2 + (int)log(center_count);
}

static void append_center(SeedingState *state, int row_index) {
    size_t dimension = state->points.column_count;
    memcpy(state->centers + state->selected_count * dimension,
           matrix_get_row(state->points, row_index), dimension * sizeof(float));
    state->selected_count++;
}

// The squared distance from which a point is certain to be sampled; 0 if all points are.
static double compute_sampling_threshold(const SeedingState *state) {
    int point_count = state->points.row_count;
    if (point_count <= MIN_SAMPLE_COUNT) {
        return 0;
    }
    double sample_count = fmin((double)SAMPLES_PER_CENTER * state->center_count,
                               (double)point_count / MIN_POINTS_PER_SAMPLE);
    return neighbors_sum_distances(state->nearest, point_count) /
           fmax(sample_count, MIN_SAMPLE_COUNT);
}

static RowSet draw_sample_rows(ImportanceSample *sample, SeedingState *state) {
    int point_count = state->points.row_count;
    int *row_indices = ALLOCATION_LIST_NEW_ALIGNED(&sample->allocations, int, point_count);
    int *omitted_indices = ALLOCATION_LIST_NEW_ALIGNED(&sample->allocations, int, point_count);
    RowSet rows = {.matrix = state->points, .row_indices = row_indices};
    sample->omitted_rows = (RowSet){.matrix = state->points, .row_indices = omitted_indices};
    sample->distances = ALLOCATION_LIST_NEW_ALIGNED(&sample->allocations, float, point_count);
    sample->weights = ALLOCATION_LIST_NEW_ALIGNED(&sample->allocations, double, point_count);
    double threshold = compute_sampling_threshold(state);
    for (int row_index = 0; row_index < point_count; row_index++) {
        float distance = state->nearest[row_index].squared_distance;
        if (distance <= rng_next_uniform(&state->rng) * threshold) {
            omitted_indices[sample->omitted_rows.row_count++] = row_index;
            continue;
        }
        int position = rows.row_count++;
        row_indices[position] = row_index;
        sample->distances[position] = distance;
        sample->weights[position] = fmax(1, threshold / distance);
    }
    return rows;
}

// Returns the total.
static double accumulate_inertia(ImportanceSample *sample) {
    double inertia = 0;
    for (int position = 0; position < sample->index.points.row_count; position++) {
        inertia += sample->weights[position] * sample->distances[position];
        sample->cumulative_inertia[position] = inertia;
    }
    return inertia;
}

static void importance_sample_init(ImportanceSample *sample, SeedingState *state) {
    *sample = (ImportanceSample){};
    RowSet rows = draw_sample_rows(sample, state);
    sample->index = distance_index_init(rows, rows.row_count);
    sample->cumulative_inertia = ALLOCATION_LIST_NEW(&sample->allocations, double, rows.row_count);
    sample->neighbor_lists =
        ALLOCATION_LIST_NEW(&sample->allocations, NeighborList, rows.row_count);
    if (state->points.row_count > MIN_SAMPLE_COUNT) {
        sample->min_inertia = RESAMPLING_INERTIA_FRACTION * accumulate_inertia(sample);
    }
}

static void importance_sample_deinit(ImportanceSample *sample) {
    for (int position = 0; sample->neighbor_lists && position < sample->index.points.row_count;
         position++) {
        free(sample->neighbor_lists[position].neighbors);
    }
    distance_index_deinit(&sample->index);
    allocation_list_deinit(&sample->allocations);
}

static int draw_position(const ImportanceSample *sample, Rng *rng) {
    int low = 0;
    int high = sample->index.points.row_count - 1;
    double target = rng_next_uniform(rng) * sample->cumulative_inertia[high];
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (sample->cumulative_inertia[middle] > target) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static bool collect_neighbors(void *context, const DistanceBlock *block) {
    const TrialScan *scan = context;
    const ImportanceSample *sample = scan->sample;
    NeighborList *list = &sample->neighbor_lists[scan->positions[block->query_index]];
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = sample->index.quantized.kernels->find_indices_below(
        block->lower_bounds, block->column_count, 0, sample->distances + block->first_column,
        offsets);
    if (list->neighbor_count + offset_count > list->capacity) {
        list->capacity = 2 * (list->neighbor_count + offset_count);
        list->neighbors = memory_resize(list->neighbors, list->capacity, sizeof(Neighbor));
    }
    for (int i = 0; i < offset_count; i++) {
        int position = block->first_column + offsets[i];
        float distance = block->lower_bounds[offsets[i]];
        if (block->max_error > MAX_RELATIVE_ERROR * sample->distances[position]) {
            distance = distance_index_compute_distance(&sample->index, block->query_row, position);
        }
        if (distance < sample->distances[position]) {
            list->neighbors[list->neighbor_count++] =
                (Neighbor){.column = position, .squared_distance = distance};
        }
    }
    return true;
}

// Returns false if the sample's inertia has fallen to `min_inertia`.
static bool draw_trial_batch(ImportanceSample *sample, SeedingState *state) {
    if (accumulate_inertia(sample) <= sample->min_inertia) {
        return false;
    }
    int step_count = MIN(CEIL_DIV(state->selected_count, CENTERS_PER_BATCH_STEP),
                         state->center_count - state->selected_count);
    sample->pending_count =
        MIN(step_count * compute_trials_per_center(state->center_count), MAX_BATCH_TRIAL_COUNT);
    TrialScan scan = {.sample = sample};
    int row_indices[MAX_BATCH_TRIAL_COUNT];
    RowSet queries = {.matrix = state->points, .row_indices = row_indices};
    for (int i = 0; i < sample->pending_count; i++) {
        int position = draw_position(sample, &state->rng);
        sample->pending_trials[i] = (PendingTrial){
            .position = position,
            .rejection_distance = rng_next_uniform(&state->rng) * sample->distances[position]};
        if (!sample->neighbor_lists[position].is_computed) {
            sample->neighbor_lists[position].is_computed = true;
            scan.positions[queries.row_count] = position;
            row_indices[queries.row_count++] = sample->index.points.row_indices[position];
        }
    }
    distance_index_scan(&sample->index, queries, SCAN_ALL, collect_neighbors, &scan);
    return true;
}

// Returns a position in the sample, or -1 if the sample is exhausted.
static int draw_trial(ImportanceSample *sample, SeedingState *state) {
    while (sample->pending_count > 0 || draw_trial_batch(sample, state)) {
        PendingTrial trial = sample->pending_trials[--sample->pending_count];
        if (sample->distances[trial.position] > trial.rejection_distance) {
            return trial.position;
        }
    }
    return -1;
}

static double estimate_inertia_decrease(const ImportanceSample *sample, int trial_position) {
    const NeighborList *list = &sample->neighbor_lists[trial_position];
    double decrease = 0;
    for (int i = 0; i < list->neighbor_count; i++) {
        Neighbor neighbor = list->neighbors[i];
        // A trial is always in the sample, so it stands only for itself.
        double weight = neighbor.column == trial_position ? 1 : sample->weights[neighbor.column];
        decrease += weight * MAX(sample->distances[neighbor.column] - neighbor.squared_distance, 0);
    }
    return decrease;
}

// Returns the position of the best trial of one step, or -1 if the sample is exhausted.
static int find_best_trial(ImportanceSample *sample, SeedingState *state) {
    int trial_count = compute_trials_per_center(state->center_count);
    int best_position = -1;
    double max_decrease = -1;
    for (int trial_index = 0; trial_index < trial_count; trial_index++) {
        int position = draw_trial(sample, state);
        if (position < 0) {
            return -1;
        }
        double decrease = estimate_inertia_decrease(sample, position);
        if (decrease > max_decrease) {
            best_position = position;
            max_decrease = decrease;
        }
    }
    return best_position;
}

// Updates the nearest centers of the sampled points only.
static void accept_trial(ImportanceSample *sample, SeedingState *state, int trial_position) {
    RowSet rows = sample->index.points;
    const NeighborList *list = &sample->neighbor_lists[trial_position];
    for (int i = 0; i < list->neighbor_count; i++) {
        int position = list->neighbors[i].column;
        if (list->neighbors[i].squared_distance >= sample->distances[position]) {
            continue;
        }
        float distance = distance_index_compute_distance(
            &sample->index, row_set_get_row(rows, trial_position), position);
        if (distance < sample->distances[position]) {
            sample->distances[position] = distance;
            state->nearest[rows.row_indices[position]] =
                (Neighbor){.column = state->selected_count, .squared_distance = distance};
        }
    }
    append_center(state, rows.row_indices[trial_position]);
}

// Selects centers until there are enough, or until a new sample is due. Returns false if every
// point already coincides with a center.
static bool select_centers_from_sample(SeedingState *state) {
    [[gnu::cleanup(importance_sample_deinit)]] ImportanceSample sample = {};
    importance_sample_init(&sample, state);
    int first_center = state->selected_count;
    while (state->selected_count < state->center_count) {
        int position = find_best_trial(&sample, state);
        if (position < 0) {
            break;
        }
        accept_trial(&sample, state, position);
    }
    int *center_indices =
        allocation_list_add(&sample.allocations, create_index_range(state->selected_count));
    RowSet new_centers = {.matrix = {.data = state->centers,
                                     .row_count = state->selected_count,
                                     .column_count = state->points.column_count},
                          .row_indices = center_indices + first_center,
                          .row_count = state->selected_count - first_center};
    neighbors_update_nearest(new_centers, sample.omitted_rows, state->nearest);
    return new_centers.row_count > 0;
}

Neighbor *greedy_seeding_select_centers(Matrix points, int center_count, Rng rng, float *centers) {
    AUTO_FREE Neighbor *nearest = NEW(Neighbor, points.row_count);
    SeedingState state = {.points = points,
                          .centers = centers,
                          .center_count = center_count,
                          .nearest = nearest,
                          .rng = rng};
    int first_row_index = rng_next_int(&state.rng, points.row_count);
    append_center(&state, first_row_index);
    const RowKernels *kernels = row_kernels_get_current();
#pragma omp parallel for if (points.row_count > MIN_SAMPLE_COUNT)
    for (int row_index = 0; row_index < points.row_count; row_index++) {
        state.nearest[row_index].squared_distance = kernels->compute_squared_distance(
            matrix_get_row(points, row_index), centers, points.column_count);
    }
    bool has_distinct_points = true;
    while (has_distinct_points && state.selected_count < center_count) {
        has_distinct_points = select_centers_from_sample(&state);
    }
    while (state.selected_count < center_count) {
        append_center(&state, first_row_index);
    }
    return TAKE(nearest);
}
