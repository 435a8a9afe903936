// A few held-out labels cannot resolve the contrast, so it is measured on unlabeled rows, against
// the predictions of a linear probe (the teacher). The held-out labels estimate the bias that the
// teacher's errors cause.
#include "al/strategies/misal_contrast_test.h"

#include <math.h>

#include "al/algorithms/class_counts.h"
#include "al/algorithms/neighbors.h"
#include "al/selection/primitives.h"
#include "al/strategies/misal_folds.h"
#include "core/base/sort.h"
#include "nn/math/statistics.h"

// The removal is as large as the query (Algorithm 2), within these fractions of the labeled set. A
// smaller one has no measurable effect, and a larger one tests another budget.
static constexpr double MIN_REMOVAL_FRACTION = 0.3;
static constexpr double MAX_REMOVAL_FRACTION = 0.5;
static constexpr double VALIDATION_FRACTION = 0.1;
static constexpr int DENSITY_NEIGHBOR_COUNT = 20;
static constexpr int MAX_UNLABELED_SAMPLE_COUNT = 5000;
// A further fold runs only if the contrast is within its standard error.
static constexpr int MAX_FOLD_COUNT = 2;
// In standard errors. Near the transition a wrong regime costs little, so the threshold is low.
static constexpr double MIN_DECISIVE_CONTRAST = 0.5;
// Of the normal prior on the teacher's bias: one point of accuracy.
static constexpr double BIAS_PRIOR_STDDEV = 0.01;

typedef enum {
    ARM_LOW,  // without the most typical rows
    ARM_HIGH, // without the least typical rows
    ARM_COUNT,
} Arm;

typedef struct {
    const Pool *pool;
    FitLearner learner;
    double *densities; // for each row of the pool; set only for the labeled rows
    int validation_count;
    int removed_count;
    int sample_count;
    int *predicted_indices; // the unlabeled sample, and then a fold's validation rows

    int fold_count;          // so far
    double *agreement_sums;  // for each row of the sample, its contrast summed over the folds
    double *held_out_values; // for each validation row so far, its contrast by its label
    double *bias_values;     // likewise, its contrast by the teacher minus that by its label
    AllocationList allocations;
} ContrastTest;

static double get_removal_fraction(double labeled_count, double budget) {
    return fmin(fmax(budget / labeled_count, MIN_REMOVAL_FRACTION), MAX_REMOVAL_FRACTION);
}

double contrast_test_count_trainings(SelectionWorkload workload) {
    double removal_fraction = get_removal_fraction(workload.labeled_count, workload.budget);
    return ARM_COUNT * (1 - VALIDATION_FRACTION) * (1 - removal_fraction);
}

// A row's density is the negated sum of the squared distances to its nearest rows of the pool.
static bool compute_densities(ContrastTest *test, Error *error) {
    const Pool *pool = test->pool;
    Matrix embedding;
    if (!pool_get_matrix(pool, INPUT_EMBEDDING, &embedding, error)) {
        return false;
    }
    RowSet points = {.matrix = embedding, .row_count = pool->row_count};
    RowSet queries = {.matrix = embedding,
                      .row_indices = pool->labeled_indices,
                      .row_count = pool->labeled_count};
    int list_length = MIN(DENSITY_NEIGHBOR_COUNT + 1, pool->row_count); // with the row itself
    AUTO_FREE Neighbor *neighbors = neighbors_find_nearest(points, queries, list_length, false);
    test->densities = ALLOCATION_LIST_NEW(&test->allocations, double, pool->row_count);
    for (size_t i = 0; i < (size_t)pool->labeled_count; i++) {
        test->densities[pool->labeled_indices[i]] =
            -neighbors_sum_distances(neighbors + i * list_length, list_length);
    }
    return true;
}

// A class may lose two standard deviations more than it would lose at random. So a small class can
// disappear, but the removal of a whole large class cannot pass for an effect of typicality.
static int get_removal_quota(int class_size, double fraction) {
    double expected_count = class_size * fraction;
    return (int)ceil(expected_count + 2 * sqrt(expected_count * (1 - fraction)));
}

// The caller frees the result.
static int *select_removed_rows(const ContrastTest *test, const Pool *pool, Arm arm) {
    AUTO_FREE double *scores = NEW(double, pool->labeled_count);
    for (int i = 0; i < pool->labeled_count; i++) {
        double density = test->densities[pool->labeled_indices[i]];
        scores[i] = arm == ARM_LOW ? density : -density;
    }
    AUTO_FREE int *order = argsort_descending(scores, pool->labeled_count);
    AUTO_FREE int *quotas =
        count_labels_by_class(pool->labels, pool->labeled_count, pool->class_count);
    double fraction = (double)test->removed_count / pool->labeled_count;
    for (int label = 0; label < pool->class_count; label++) {
        quotas[label] = get_removal_quota(quotas[label], fraction);
    }
    int *removed_indices = NEW(int, test->removed_count);
    int removed_count = 0;
    for (int rank = 0; removed_count < test->removed_count; rank++) {
        int label = pool->labels[order[rank]];
        if (quotas[label] > 0) {
            quotas[label]--;
            removed_indices[removed_count++] = pool->labeled_indices[order[rank]];
        }
    }
    return removed_indices;
}

static int *predict_with_arm(const ContrastTest *test, const Fold *fold, Arm arm, Error *error) {
    AUTO_FREE int *removed_indices = select_removed_rows(test, &fold->training_pool, arm);
    ArmRequest request = {
        .removed_indices = removed_indices,
        .removed_count = test->removed_count,
        .predicted_indices = test->predicted_indices,
        .predicted_count = test->sample_count + test->validation_count,
        .learner = test->learner,
    };
    return fold_predict_labels(fold, &request, error);
}

static int *predict_with_teacher(const ContrastTest *test, const Fold *fold, Error *error) {
    ArmRequest request = {
        .predicted_indices = test->predicted_indices,
        .predicted_count = test->sample_count + test->validation_count,
        .learner = FIT_LINEAR_LEARNER,
    };
    return fold_predict_labels(fold, &request, error);
}

static int compute_row_contrast(int low_label, int high_label, int reference_label) {
    return (high_label == reference_label) - (low_label == reference_label);
}

static bool run_next_fold(ContrastTest *test, Rng rng, Error *error) {
    [[gnu::cleanup(fold_deinit)]] Fold fold;
    fold_init(&fold, test->pool, rng, test->validation_count, test->fold_count);
    memcpy(test->predicted_indices + test->sample_count, fold.validation_indices,
           test->validation_count * sizeof(int));
    AUTO_FREE int *teacher_labels = predict_with_teacher(test, &fold, error);
    if (!teacher_labels) {
        return false;
    }
    AUTO_FREE int *low_labels = predict_with_arm(test, &fold, ARM_LOW, error);
    if (!low_labels) {
        return false;
    }
    AUTO_FREE int *high_labels = predict_with_arm(test, &fold, ARM_HIGH, error);
    if (!high_labels) {
        return false;
    }
    for (int i = 0; i < test->sample_count; i++) {
        test->agreement_sums[i] +=
            compute_row_contrast(low_labels[i], high_labels[i], teacher_labels[i]);
    }
    int offset = test->fold_count * test->validation_count;
    for (int i = 0; i < test->validation_count; i++) {
        int low_label = low_labels[test->sample_count + i];
        int high_label = high_labels[test->sample_count + i];
        int by_teacher =
            compute_row_contrast(low_label, high_label, teacher_labels[test->sample_count + i]);
        int by_label = compute_row_contrast(low_label, high_label, fold.validation_labels[i]);
        test->held_out_values[offset + i] = by_label;
        test->bias_values[offset + i] = by_teacher - by_label;
    }
    test->fold_count++;
    return true;
}

// One more squared deviation of 1 keeps a short sample of equal values from appearing exact.
static MeanEstimate estimate_row_mean(const double *values, int value_count) {
    MeanEstimate estimate =
        estimate_mean((SampleView){.values = values, .value_count = value_count});
    double sample_error = value_count > 1 ? estimate.standard_error : 0;
    estimate.standard_error = hypot(sample_error, 1.0 / value_count);
    return estimate;
}

// Subtracts the posterior mean of the bias from the agreement. With few validation rows the result
// is close to the agreement, and with many it is unbiased whatever the teacher predicts.
static MeanEstimate correct_bias(MeanEstimate agreement, MeanEstimate bias) {
    double prior_variance = BIAS_PRIOR_STDDEV * BIAS_PRIOR_STDDEV;
    double bias_variance = bias.standard_error * bias.standard_error;
    double weight = prior_variance / (prior_variance + bias_variance);
    return (MeanEstimate){
        .mean = agreement.mean - weight * bias.mean,
        .standard_error = hypot(agreement.standard_error, sqrt(weight * bias_variance)),
    };
}

static void record_difference(Diagnostics *diagnostics, const char *key, MeanEstimate estimate) {
    diagnostics_set_estimate(diagnostics, "difference", key, estimate.mean,
                             estimate.standard_error);
}

// Returns the contrast in standard errors.
static double compute_z_score(const ContrastTest *test, Diagnostics *diagnostics) {
    int held_out_count = test->fold_count * test->validation_count;
    MeanEstimate agreement = estimate_row_mean(test->agreement_sums, test->sample_count);
    agreement.mean /= test->fold_count;
    agreement.standard_error /= test->fold_count;
    MeanEstimate bias = estimate_row_mean(test->bias_values, held_out_count);
    MeanEstimate contrast = correct_bias(agreement, bias);
    record_difference(diagnostics, "contrast", contrast);
    record_difference(diagnostics, "agreement", agreement);
    record_difference(diagnostics, "held_out",
                      estimate_row_mean(test->held_out_values, held_out_count));
    record_difference(diagnostics, "bias", bias);
    diagnostics_set_number(diagnostics, "removed", test->removed_count);
    diagnostics_set_number(diagnostics, "trainings", ARM_COUNT * test->fold_count);
    return contrast.mean / contrast.standard_error;
}

static Regime choose_regime(double z_score) {
    if (fabs(z_score) <= MIN_DECISIVE_CONTRAST) {
        return REGIME_RANDOM;
    }
    return z_score > 0 ? REGIME_LOW : REGIME_HIGH;
}

static void contrast_test_init(ContrastTest *test, const SelectionRequest *request,
                               FitLearner learner) {
    const Pool *pool = request->pool;
    int validation_count = fold_get_validation_count(VALIDATION_FRACTION, pool->labeled_count);
    double removal_fraction = get_removal_fraction(pool->labeled_count, request->budget);
    *test = (ContrastTest){
        .pool = pool,
        .learner = learner,
        .validation_count = validation_count,
        .removed_count =
            (int)lround(removal_fraction * (pool->labeled_count - validation_count) - 1e-9),
        .sample_count = MIN(pool->unlabeled_count, MAX_UNLABELED_SAMPLE_COUNT),
    };
    AllocationList *allocations = &test->allocations;
    test->predicted_indices =
        ALLOCATION_LIST_NEW(allocations, int, test->sample_count + validation_count);
    select_uniformly(pool, rng_derive_by_name(request->rng, "sample"), test->sample_count,
                     test->predicted_indices);
    test->agreement_sums = ALLOCATION_LIST_NEW(allocations, double, test->sample_count);
    test->held_out_values = ALLOCATION_LIST_NEW(allocations, double, pool->labeled_count);
    test->bias_values = ALLOCATION_LIST_NEW(allocations, double, pool->labeled_count);
}

static void contrast_test_deinit(ContrastTest *test) {
    allocation_list_deinit(&test->allocations);
}

bool contrast_test_run(const SelectionRequest *request, FitLearner learner, Selection *selection,
                       Error *error) {
    [[gnu::cleanup(contrast_test_deinit)]] ContrastTest test;
    contrast_test_init(&test, request, learner);
    if (!compute_densities(&test, error)) {
        return false;
    }
    double z_score = 0;
    while (test.fold_count < MAX_FOLD_COUNT && fabs(z_score) <= 1) {
        if (!run_next_fold(&test, request->rng, error)) {
            return false;
        }
        z_score = compute_z_score(&test, &selection->diagnostics);
    }
    selection->state.regime = choose_regime(z_score);
    return true;
}
