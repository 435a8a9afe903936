// Compares each row that a greedy strategy selects with a double-precision score of all candidates,
// given the rows selected before it. Only ties within the tolerance may differ.
#pragma once

#include "tests/al/selection_helpers.h"

constexpr int CLASS_COUNT = 3;
constexpr int DROPOUT_SAMPLE_COUNT = 12;

typedef struct {
    MemoryPool *memory;
    int row_count;
    int labeled_count;
    double *distances;          // squared, row_count x row_count
    double *mean_probabilities; // row_count x CLASS_COUNT

    // The parameters of the scores, which the test sets.
    double radius; // 0 for the "delta" that the strategy reports
    double squared_length_scale;
    bool is_weighted_by_uncertainty;

    // The progress of expect_greedy_selection.
    const int *selected_indices;
    int selected_count;
    bool *is_center;          // labeled or selected
    double *center_distances; // squared, to the nearest center
} Reference;

// Writes the score of each row that is not a center. The highest score is selected.
typedef void (*ScoreFunction)(const Reference *reference, double *scores);

static inline const double *get_distances(const Reference *reference, int row_index) {
    return reference->distances + (size_t)row_index * reference->row_count;
}

static inline const double *get_mean_probabilities(const Reference *reference, int row_index) {
    return reference->mean_probabilities + (size_t)row_index * CLASS_COUNT;
}

static inline void set_reference_distances(Reference *reference, Matrix points) {
    size_t row_count = reference->row_count;
    for (int i = 0; i < reference->row_count; i++) {
        for (int j = 0; j < i; j++) {
            double distance = compute_reference_distance(points, i, j);
            reference->distances[i * row_count + j] = distance;
            reference->distances[j * row_count + i] = distance;
        }
    }
}

// A pool of `points`, which have norm 1, with random probabilities.
static inline Reference create_reference(Matrix points, int labeled_count) {
    size_t row_count = points.row_count;
    Rng rng = rng_create(row_count);
    Matrix samples =
        create_random_probabilities(&rng, points.row_count * DROPOUT_SAMPLE_COUNT, CLASS_COUNT);
    size_t probability_count = row_count * CLASS_COUNT;
    Reference reference = {
        .memory = create_memory_pool((PoolArrays){.features = points,
                                                  .class_count = CLASS_COUNT,
                                                  .probabilities = samples,
                                                  .dropout_sample_count = DROPOUT_SAMPLE_COUNT,
                                                  .labeled_count = labeled_count}),
        .row_count = points.row_count,
        .labeled_count = labeled_count,
        .distances = ALLOCATE(double, row_count *row_count),
        .mean_probabilities = ALLOCATE(double, probability_count),
        .squared_length_scale = 1,
    };
    set_reference_distances(&reference, points);
    for (size_t i = 0; i < probability_count * DROPOUT_SAMPLE_COUNT; i++) {
        reference.mean_probabilities[i % probability_count] +=
            (double)samples.data[i] / DROPOUT_SAMPLE_COUNT;
    }
    return reference;
}

static inline void add_center(Reference *reference, int row_index) {
    reference->is_center[row_index] = true;
    for (int i = 0; i < reference->row_count; i++) {
        reference->center_distances[i] =
            fmin(reference->center_distances[i], get_distances(reference, row_index)[i]);
    }
}

// Makes the labeled rows the only centers.
static inline void reset_centers(Reference *reference) {
    reference->is_center = ALLOCATE(bool, reference->row_count);
    reference->center_distances = ALLOCATE(double, reference->row_count);
    for (int i = 0; i < reference->row_count; i++) {
        reference->center_distances[i] = INFINITY;
    }
    for (int i = 0; i < reference->labeled_count; i++) {
        add_center(reference, i);
    }
}

// With a relative `tolerance` of 0, ties must go to the lowest row.
static inline void expect_greedy_selection(Reference reference, const char *settings, int budget,
                                           ScoreFunction compute_scores, double tolerance) {
    OWNED(Selection) *selection = run_selection(reference.memory, settings, budget, 1);
    if (reference.radius == 0) {
        reference.radius = json_get_double(get_notes(selection), "delta");
    }
    reference.selected_indices = selection->indices;
    reset_centers(&reference);
    double *scores = ALLOCATE(double, reference.row_count);
    for (int step = 0; step < budget; step++) {
        reference.selected_count = step;
        compute_scores(&reference, scores);
        int selected_index = selection->indices[step];
        double score = scores[selected_index];
        for (int i = 0; i < reference.row_count; i++) {
            if (reference.is_center[i]) {
                continue;
            }
            bool is_at_most = scores[i] <= score + tolerance * fabs(score);
            bool wins_tie = tolerance == 0 && scores[i] == score && i < selected_index;
            EXPECT(is_at_most && !wins_tie,
                   "%s: step %d selects row %d with %.9g, and row %d has %.9g", settings, step,
                   selected_index, score, i, scores[i]);
        }
        add_center(&reference, selected_index);
    }
}

// 1 - margin.
static inline double compute_uncertainty(const Reference *reference, int row_index) {
    double sorted[CLASS_COUNT];
    memcpy(sorted, get_mean_probabilities(reference, row_index), sizeof sorted);
    sort_doubles(sorted, CLASS_COUNT);
    return 1 - (sorted[CLASS_COUNT - 1] - sorted[CLASS_COUNT - 2]);
}

static inline void score_center_distance(const Reference *reference, double *scores) {
    memcpy(scores, reference->center_distances, reference->row_count * sizeof(double));
}

static inline void score_newly_covered(const Reference *reference, double *scores) {
    double limit = reference->radius * reference->radius * (1 - 1e-6);
    for (int x = 0; x < reference->row_count; x++) {
        scores[x] = 0;
        for (int n = 0; n < reference->row_count; n++) {
            scores[x] +=
                get_distances(reference, x)[n] < limit && reference->center_distances[n] >= limit;
        }
    }
}

static inline void score_herding_gain(const Reference *reference, double *scores) {
    double scale = reference->squared_length_scale;
    memset(scores, 0, reference->row_count * sizeof(double));
    for (int n = 0; n < reference->row_count; n++) {
        double weight =
            reference->is_weighted_by_uncertainty ? compute_uncertainty(reference, n) : 1;
        double coverage = exp(-reference->center_distances[n] / scale);
        const double *distances = get_distances(reference, n);
        for (int x = 0; x < reference->row_count; x++) {
            if (distances[x] < reference->center_distances[n]) {
                scores[x] += weight * (exp(-distances[x] / scale) - coverage);
            }
        }
    }
}

static inline double compute_labeled_distance(const Reference *reference, int row_index) {
    double min_distance = INFINITY;
    for (int i = 0; i < reference->labeled_count; i++) {
        min_distance = fmin(min_distance, get_distances(reference, row_index)[i]);
    }
    return min_distance;
}

// Maps the values to [0, 1], where the centers count as the minimum of all rows; to 0 if they are
// all equal.
static inline void rescale_candidate_values(const Reference *reference, double *values) {
    double min = INFINITY;
    double max = -INFINITY;
    for (int i = 0; i < reference->row_count; i++) {
        min = fmin(min, values[i]);
        if (!reference->is_center[i]) {
            max = fmax(max, values[i]);
        }
    }
    for (int i = 0; i < reference->row_count; i++) {
        values[i] = max > min ? (values[i] - min) / (max - min) : 0;
    }
}

// With "steepness" 5 and the default "midpoint".
static inline void score_dcom(const Reference *reference, double *scores) {
    constexpr double steepness = 5;
    constexpr double midpoint = 0.8;
    double *uncertainties = ALLOCATE(double, reference->row_count);
    double coverage = 0;
    for (int i = 0; i < reference->row_count; i++) {
        uncertainties[i] = compute_uncertainty(reference, i);
        if (compute_labeled_distance(reference, i) < reference->radius * reference->radius) {
            coverage += 1.0 / reference->row_count;
        }
    }
    double competence =
        (1 + exp(-steepness * (1 - midpoint))) / (1 + exp(-steepness * (coverage - midpoint)));
    score_newly_covered(reference, scores);
    rescale_candidate_values(reference, scores);
    rescale_candidate_values(reference, uncertainties);
    for (int i = 0; i < reference->row_count; i++) {
        scores[i] = competence * uncertainties[i] + (1 - competence) * scores[i];
    }
}

static inline void expect_uherding_selection(Reference reference) {
    reference.is_weighted_by_uncertainty = reference.labeled_count > 0;
    double min_distance = INFINITY;
    for (int i = 0; i < reference.labeled_count; i++) {
        for (int j = 0; j < i; j++) {
            min_distance = fmin(min_distance, get_distances(&reference, i)[j]);
        }
    }
    reference.squared_length_scale = isinf(min_distance) ? 1 : min_distance;
    expect_greedy_selection(reference, "\"uherding\"", 12, score_herding_gain, 1e-5);
}

// Checks every strategy that maximizes a coverage of the embedding.
static inline void expect_coverage_selections(Reference reference) {
    expect_greedy_selection(reference, "\"maxherding\"", 25, score_herding_gain, 1e-5);
    expect_uherding_selection(reference);
    expect_greedy_selection(reference, "\"probcover\"", 15, score_newly_covered, 0);
    if (reference.labeled_count > 0) {
        expect_greedy_selection(reference, "\"coreset\"", 60, score_center_distance, 1e-6);
    }
    reference.radius = 0.6;
    expect_greedy_selection(reference, "{\"name\": \"probcover\", \"delta\": 0.6}", 10,
                            score_newly_covered, 0);
    expect_greedy_selection(reference, "{\"name\": \"dcom\", \"steepness\": 5}", 10, score_dcom,
                            1e-6);
}
