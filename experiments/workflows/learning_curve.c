#include "experiments/workflows/learning_curve.h"

// Labels have stopped helping if the last third of them, or more, gained at most this accuracy.
constexpr double MAX_PLATEAU_GAIN = 0.02;

// One model's output for each pool row.
typedef struct {
    int *labels;
    double *confidences;
    int row_count;
} PoolPredictions;

static bool is_reference_size(int labeled_count, int later_labeled_count) {
    return 3L * labeled_count <= 2L * later_labeled_count;
}

// The training labels of the rounds up to `last_round`.
static LabeledExamples collect_examples(const Labels *labels, int last_round,
                                        AllocationList *allocations) {
    int *row_indices = ALLOCATION_LIST_NEW(allocations, int, labels->pool.labeled_count);
    int *example_labels = ALLOCATION_LIST_NEW(allocations, int, labels->pool.labeled_count);
    int example_count = 0;
    for (int index = 0; index < labels->pool.labeled_count; index++) {
        if (labels->round_indices[index] <= last_round) {
            row_indices[example_count] = labels->pool.indices[index];
            example_labels[example_count] = labels->pool.labels[index];
            example_count++;
        }
    }
    return (LabeledExamples){
        .row_indices = row_indices, .labels = example_labels, .example_count = example_count};
}

// Writes the labeled sets of the curve, the latest first, and returns their number. If the rounds
// do not all fit, those before the last two are thinned geometrically.
static int choose_labeled_sets(const Labels *labels, int max_set_count, AllocationList *allocations,
                               LabeledExamples *sets) {
    int set_count = 0;
    for (int round = labels->round_count - 1; round >= 0 && set_count < max_set_count; round--) {
        LabeledExamples examples = collect_examples(labels, round, allocations);
        if (!labels_have_two_classes(examples.labels, examples.example_count)) {
            break;
        }
        if (set_count < 2 || set_count + round < max_set_count ||
            is_reference_size(examples.example_count, sets[set_count - 1].example_count)) {
            sets[set_count++] = examples;
        }
    }
    return set_count;
}

static bool predict_pool(LearnerState *state, AllocationList *allocations,
                         PoolPredictions *predictions, Error *error) {
    Matrix probabilities;
    if (!learner_state_get_pool_probabilities(state, &probabilities, error)) {
        return false;
    }
    *predictions = (PoolPredictions){
        .labels = ALLOCATION_LIST_NEW(allocations, int, probabilities.row_count),
        .confidences = ALLOCATION_LIST_NEW(allocations, double, probabilities.row_count),
        .row_count = probabilities.row_count,
    };
    for (int row = 0; row < probabilities.row_count; row++) {
        const float *row_probabilities = matrix_get_row(probabilities, row);
        predictions->labels[row] = vector_argmax(row_probabilities, probabilities.column_count);
        predictions->confidences[row] = row_probabilities[predictions->labels[row]];
    }
    return true;
}

static bool predict_pool_with_examples(const LearnerState *state, LabeledExamples examples,
                                       AllocationList *allocations, PoolPredictions *predictions,
                                       Error *error) {
    OWNED(LearnerState) *earlier_state =
        learner_state_create(state->trainer, state->provider, examples, error);
    return earlier_state && predict_pool(earlier_state, allocations, predictions, error);
}

// The population excludes the training images, whose confidence says nothing about other images.
static AccuracyEstimate estimate_accuracy(PoolPredictions predictions, const Labels *labels) {
    int row_count = predictions.row_count;
    AUTO_FREE bool *is_excluded = NEW(bool, row_count);
    for (int index = 0; index < labels->pool.labeled_count; index++) {
        is_excluded[labels->pool.indices[index]] = true;
    }
    for (int index = 0; index < labels->skipped_count; index++) {
        is_excluded[labels->skipped_rows[index]] = true;
    }
    AUTO_FREE PredictionOutcome *outcomes = NEW(PredictionOutcome, row_count);
    for (int index = 0; index < labels->validation.labeled_count; index++) {
        int row = labels->validation.indices[index];
        bool is_correct = predictions.labels[row] == labels->validation.labels[index];
        outcomes[row] = is_correct ? OUTCOME_CORRECT : OUTCOME_INCORRECT;
    }
    AUTO_FREE double *confidences = NEW(double, row_count);
    int population_count = 0;
    for (int row = 0; row < row_count; row++) {
        if (!is_excluded[row]) {
            confidences[population_count] = predictions.confidences[row];
            outcomes[population_count] = outcomes[row];
            population_count++;
        }
    }
    return accuracy_estimate_from_strata(confidences, outcomes, population_count);
}

static double compute_changed_fraction(PoolPredictions earlier, PoolPredictions later) {
    int changed_count = 0;
    for (int row = 0; row < later.row_count; row++) {
        changed_count += earlier.labels[row] != later.labels[row];
    }
    return (double)changed_count / later.row_count;
}

// gain = changed fraction * (2 q - 1), where q is the share of the changes that are improvements,
// and a change between two errors counts as half. Without validation labels, q may be 1.
static double compute_max_gain(PoolPredictions earlier, PoolPredictions later,
                               LabeledSet validation) {
    int changed_count = 0;
    double improved_count = 0;
    for (int index = 0; index < validation.labeled_count; index++) {
        int earlier_label = earlier.labels[validation.indices[index]];
        int later_label = later.labels[validation.indices[index]];
        int true_label = validation.labels[index];
        if (earlier_label != later_label) {
            changed_count++;
            improved_count +=
                (1 + (later_label == true_label) - (earlier_label == true_label)) / 2.0;
        }
    }
    double max_share = accuracy_estimate_from_counts(improved_count, changed_count).upper_bound;
    return compute_changed_fraction(earlier, later) * fmax(2 * max_share - 1, 0);
}

// `sets` and `predictions` have `point_count` entries, the latest first.
static LearningCurve create_curve(const Labels *labels, const LabeledExamples *sets,
                                  const PoolPredictions *predictions, int point_count) {
    LearningCurve curve = {.point_count = point_count};
    for (int index = 0; index < point_count; index++) {
        bool has_previous = index + 1 < point_count;
        curve.points[point_count - 1 - index] = (CurvePoint){
            .labeled_count = sets[index].example_count,
            .validation = estimate_accuracy(predictions[index], labels),
            .changed_fraction =
                has_previous ? compute_changed_fraction(predictions[index + 1], predictions[index])
                             : NAN,
        };
        if (curve.reference_labeled_count == 0 &&
            is_reference_size(sets[index].example_count, sets[0].example_count)) {
            curve.reference_labeled_count = sets[index].example_count;
            curve.max_gain =
                compute_max_gain(predictions[index], predictions[0], labels->validation);
            curve.has_plateaued = curve.max_gain <= MAX_PLATEAU_GAIN;
        }
    }
    return curve;
}

bool learning_curve_compute(LearnerState *state, const Labels *labels, LearningCurve *curve,
                            Error *error) {
    *curve = (LearningCurve){};
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    LabeledExamples sets[MAX_CURVE_POINT_COUNT];
    int max_point_count = state->learner->is_expensive ? 1 : MAX_CURVE_POINT_COUNT;
    int point_count = choose_labeled_sets(labels, max_point_count, &allocations, sets);
    if (point_count == 0 || (point_count == 1 && labels->validation.labeled_count == 0)) {
        return true;
    }
    PoolPredictions predictions[MAX_CURVE_POINT_COUNT];
    if (!predict_pool(state, &allocations, &predictions[0], error)) {
        return false;
    }
    for (int index = 1; index < point_count; index++) {
        if (!predict_pool_with_examples(state, sets[index], &allocations, &predictions[index],
                                        error)) {
            return false;
        }
    }
    *curve = create_curve(labels, sets, predictions, point_count);
    return true;
}

AccuracyEstimate learning_curve_get_estimate(const LearningCurve *curve) {
    return curve->point_count > 0 ? curve->points[curve->point_count - 1].validation
                                  : accuracy_estimate_from_counts(0, 0);
}

void accuracy_estimate_add_to_json(AccuracyEstimate estimate, Json *json) {
    double interval[] = {estimate.lower_bound, estimate.upper_bound};
    json_add_number(json, "accuracy", estimate.accuracy);
    json_set(json, "interval", json_from_doubles(interval, COUNT_OF(interval)));
    json_add_number(json, "tested", estimate.sample_count);
}

void learning_curve_add_to_json(const LearningCurve *curve, Json *json) {
    if (curve->point_count == 0) {
        return;
    }
    AccuracyEstimate estimate = learning_curve_get_estimate(curve);
    if (estimate.sample_count > 0) {
        accuracy_estimate_add_to_json(estimate, json_add_object(json, "validation"));
    }
    Json *points = json_add_array(json, "learning_curve");
    for (int index = 0; index < curve->point_count; index++) {
        CurvePoint point = curve->points[index];
        Json *entry = json_create_object();
        json_append(points, entry);
        json_add_number(entry, "labeled", point.labeled_count);
        json_set(entry, "changed", json_create_number_or_null(point.changed_fraction));
        if (point.validation.sample_count > 0) {
            accuracy_estimate_add_to_json(point.validation, entry);
        }
    }
    if (curve->reference_labeled_count > 0) {
        json_add_number(json, "max_gain", curve->max_gain);
    }
    json_add_bool(json, "plateau", curve->has_plateaued);
}
