#include "al/strategies/misal_paper_test.h"

#include <math.h>

#include "al/selection/removal.h"
#include "al/strategies/misal_folds.h"
#include "al/strategies/random.h"

typedef enum {
    ARM_LOW,
    ARM_HIGH,
    ARM_RANDOM,
} Arm;

static const Regime ARM_REGIMES[REMOVAL_ARM_COUNT] = {REGIME_LOW, REGIME_HIGH, REGIME_RANDOM};
static const StrategyConfig RANDOM_CONFIG = {.strategy = &RANDOM_STRATEGY};

typedef struct {
    int fold_count;
    int fold_size;
    FitLearner learner;
    int *correct_counts[REMOVAL_ARM_COUNT]; // for each arm, one for each fold
} FoldScores;

// Trains without the rows that the arm's strategy selects, and predicts the validation rows.
static bool score_arm(const PaperTest *test, const Fold *fold, Arm arm, FitLearner learner,
                      int *correct_count, Error *error) {
    const StrategyConfig *removal_strategies[REMOVAL_ARM_COUNT] = {
        test->low_removal_strategy, test->high_removal_strategy, &RANDOM_CONFIG};
    const Pool *pool = &fold->training_pool;
    // `removal_fraction` refers to the whole labeled set, including the validation rows.
    double fraction = test->removal_fraction * (pool->labeled_count + fold->validation_count) /
                      pool->labeled_count;
    SelectionRequest removal_request = {
        .pool = pool, .config = removal_strategies[arm], .rng = fold->rng};
    OWNED(Selection) *removal = removal_select(&removal_request, fraction, error);
    if (!removal) {
        return false;
    }
    ArmRequest request = {
        .removed_indices = removal->indices,
        .removed_count = removal->index_count,
        .predicted_indices = fold->validation_indices,
        .predicted_count = fold->validation_count,
        .learner = learner,
    };
    AUTO_FREE int *predicted_labels = fold_predict_labels(fold, &request, error);
    if (!predicted_labels) {
        return false;
    }
    *correct_count = 0;
    for (int i = 0; i < fold->validation_count; i++) {
        *correct_count += predicted_labels[i] == fold->validation_labels[i];
    }
    return true;
}

static bool score_folds(const PaperTest *test, const SelectionRequest *request, FoldScores *scores,
                        Error *error) {
    for (int fold_index = 0; fold_index < scores->fold_count; fold_index++) {
        [[gnu::cleanup(fold_deinit)]] Fold fold;
        fold_init(&fold, request->pool, request->rng, scores->fold_size, fold_index);
        for (Arm arm = ARM_LOW; arm <= ARM_RANDOM; arm++) {
            if (!score_arm(test, &fold, arm, scores->learner,
                           &scores->correct_counts[arm][fold_index], error)) {
                return false;
            }
        }
    }
    return true;
}

// Records the mean over the folds of the arm's accuracy, minus that of `baseline_counts` if it is
// not nullptr. The values enter store keys, so Welford's update (nn/math/statistics.h), which
// rounds differently, cannot replace these sums.
static void record_accuracy(const FoldScores *scores, Arm arm, const int *baseline_counts,
                            const char *group, Diagnostics *diagnostics) {
    int n = scores->fold_count;
    double sum = 0;
    double square_sum = 0;
    for (int i = 0; i < n; i++) {
        int baseline_count = baseline_counts ? baseline_counts[i] : 0;
        double value =
            (double)(scores->correct_counts[arm][i] - baseline_count) / scores->fold_size;
        sum += value;
        square_sum += value * value;
    }
    double standard_error = n > 1 ? sqrt(fmax(square_sum - sum * sum / n, 0) / (n - 1) / n) : NAN;
    diagnostics_set_estimate(diagnostics, group, regime_get_name(ARM_REGIMES[arm]), sum / n,
                             standard_error);
}

static void record_scores(const FoldScores *scores, Diagnostics *diagnostics) {
    for (Arm arm = ARM_LOW; arm <= ARM_RANDOM; arm++) {
        record_accuracy(scores, arm, nullptr, "accuracy", diagnostics);
    }
    for (Arm arm = ARM_LOW; arm <= ARM_HIGH; arm++) {
        record_accuracy(scores, arm, scores->correct_counts[ARM_RANDOM], "less_random",
                        diagnostics);
    }
}

// The regime of the arm with the lowest accuracy. Ties go to random, and then to low.
static Regime choose_regime(const FoldScores *scores) {
    int totals[REMOVAL_ARM_COUNT] = {};
    for (int arm = 0; arm < REMOVAL_ARM_COUNT; arm++) {
        for (int i = 0; i < scores->fold_count; i++) {
            totals[arm] += scores->correct_counts[arm][i];
        }
    }
    Arm worse_arm = totals[ARM_LOW] <= totals[ARM_HIGH] ? ARM_LOW : ARM_HIGH;
    return totals[worse_arm] < totals[ARM_RANDOM] ? ARM_REGIMES[worse_arm] : REGIME_RANDOM;
}

bool paper_test_run(const PaperTest *test, const SelectionRequest *request, FitLearner learner,
                    Selection *selection, Error *error) {
    int labeled_count = request->pool->labeled_count;
    int fold_size = fold_get_validation_count(test->validation_fraction, labeled_count);
    FoldScores scores = {
        .fold_count = MIN(test->max_fold_count, labeled_count / fold_size),
        .fold_size = fold_size,
        .learner = learner,
    };
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    for (int arm = 0; arm < REMOVAL_ARM_COUNT; arm++) {
        scores.correct_counts[arm] = ALLOCATION_LIST_NEW(&allocations, int, scores.fold_count);
    }
    if (!score_folds(test, request, &scores, error)) {
        return false;
    }
    record_scores(&scores, &selection->diagnostics);
    selection->state.regime = choose_regime(&scores);
    return true;
}
