#include "al/algorithms/theory.h"
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 100;
constexpr int LABELED_COUNT = 40;
constexpr int CLASS_COUNT = 2;
constexpr int FOLD_SIZE = 4;
constexpr int BUDGET = 5;

// The order in which MiSAL trains within a fold.
typedef enum {
    ARM_LOW,
    ARM_HIGH,
    ARM_RANDOM,
    ARM_COUNT,
} Arm;

typedef struct {
    int correct_counts[ARM_COUNT]; // in each fold
    int call_count;
    int fold_indices[FOLD_SIZE];
} LearnerStub;

static bool predict_with_fixed_accuracy(void *context, const FitPredictRequest *request,
                                        float *probabilities, Error *) {
    const MemoryPool *memory = context;
    LearnerStub *stub = memory->user_data;
    int arm = stub->call_count % ARM_COUNT;
    stub->call_count++;
    assert_int_equal(request->labeled_count, LABELED_COUNT - FOLD_SIZE - CLASS_COUNT);
    if (arm == ARM_LOW) {
        memcpy(stub->fold_indices, request->predicted_indices, sizeof stub->fold_indices);
    }
    assert_memory_equal(request->predicted_indices, stub->fold_indices, sizeof stub->fold_indices);
    for (int i = 0; i < FOLD_SIZE; i++) {
        int row_index = request->predicted_indices[i];
        assert_in_range(row_index, 0, LABELED_COUNT - 1);
        for (int j = 0; j < request->labeled_count; j++) {
            assert_int_not_equal(request->row_indices[j], row_index);
        }
        bool is_wrong = i >= stub->correct_counts[arm];
        probabilities[i * CLASS_COUNT + (row_index + is_wrong) % CLASS_COUNT] = 1;
    }
    return true;
}

static MemoryPool *create_stub_pool(int labeled_count) {
    Rng rng = rng_create(1);
    PoolArrays arrays = {.class_count = CLASS_COUNT, .labeled_count = labeled_count};
    arrays.features = create_clustered_rows(&rng, ROW_COUNT, 6, CLASS_COUNT, 0.7F);
    arrays.probabilities = create_random_probabilities(&rng, ROW_COUNT, CLASS_COUNT);
    MemoryPool *memory = create_memory_pool(arrays);
    memory->pool.supports_fit_predict = true;
    memory->pool.source.fit_predict = predict_with_fixed_accuracy;
    memory->user_data = ALLOCATE(LearnerStub, 1);
    return memory;
}

static Regime get_expected_regime(int low_count, int high_count, int random_count) {
    if (low_count < random_count && low_count <= high_count) {
        return REGIME_LOW;
    }
    return high_count < random_count ? REGIME_HIGH : REGIME_RANDOM;
}

static double get_mean(const Json *notes, const char *group, const char *arm_name) {
    return json_get_double(json_get(json_get(notes, group), arm_name), "mean");
}

static void expect_regime_for_counts(int low_count, int high_count, int random_count) {
    static const char *const regime_strategies[] = {[REGIME_LOW] = "\"probcover\"",
                                                    [REGIME_HIGH] = "\"badge\"",
                                                    [REGIME_RANDOM] = "\"random\""};
    MemoryPool *memory = create_stub_pool(LABELED_COUNT);
    LearnerStub *stub = memory->user_data;
    *stub = (LearnerStub){.correct_counts = {low_count, high_count, random_count}};
    OWNED(Selection) *actual = run_selection(
        memory, "{\"name\": \"misal\", \"validation\": 0.1, \"folds\": 2}", BUDGET, 1);
    Regime regime = get_expected_regime(low_count, high_count, random_count);
    assert_int_equal(actual->state.regime, regime);
    assert_int_equal(stub->call_count, 2 * ARM_COUNT);

    const Json *notes = get_notes(actual);
    assert_string_equal(json_get_string(notes, "regime"), regime_get_name(regime));
    EXPECT_NEAR(get_mean(notes, "accuracy", "high"), (double)high_count / FOLD_SIZE, 1e-12);
    EXPECT_NEAR(get_mean(notes, "less_random", "low"),
                (double)(low_count - random_count) / FOLD_SIZE, 1e-12);

    OWNED(Selection) *expected = run_selection(memory, regime_strategies[regime], BUDGET, 1);
    assert_memory_equal(actual->indices, expected->indices, BUDGET * sizeof(int));
}

TEST(misal_for_every_order_and_tie_of_the_arms_runs_the_expected_strategy) {
    for (int low_count = 0; low_count < 3; low_count++) {
        for (int high_count = 0; high_count < 3; high_count++) {
            for (int random_count = 0; random_count < 3; random_count++) {
                expect_regime_for_counts(low_count, high_count, random_count);
            }
        }
    }
}

TEST(misal_with_one_label_per_class_uses_the_low_regime) {
    OWNED(Selection) *selection =
        run_selection(create_stub_pool(CLASS_COUNT), "\"misal\"", BUDGET, 1);
    assert_int_equal(selection->state.regime, REGIME_LOW);
    assert_true(json_get_bool(get_notes(selection), "untested"));
}

// A simulation of the mixture model. Rows form clusters of ten. The even rows lie at their
// cluster's center and are the easy region.
constexpr int SIMULATED_CLUSTER_SIZE = 10;

static int get_simulated_label(int row_index) {
    return row_index / SIMULATED_CLUSTER_SIZE % CLASS_COUNT;
}

// A region's error rate follows the model. A low-discrepancy sequence decides which rows are wrong.
static bool predict_by_mixture_model(void *context, const FitPredictRequest *request,
                                     float *probabilities, Error *) {
    constexpr double inverse_golden_ratio = 0.6180339887;
    const MemoryPool *memory = context;
    const MixtureModel *model = memory->user_data;
    double effective_label_counts[2] = {};
    for (int i = 0; i < request->labeled_count; i++) {
        bool is_hard = request->row_indices[i] % 2;
        effective_label_counts[is_hard] += is_hard ? model->alpha : 1;
    }
    for (int i = 0; i < request->predicted_count; i++) {
        int row_index = request->predicted_indices[i];
        int index_in_region = row_index / 2;
        double error_rate = exp(-model->rate * effective_label_counts[row_index % 2]);
        bool is_wrong = fmod(index_in_region * inverse_golden_ratio, 1) < error_rate;
        int predicted_label = (get_simulated_label(row_index) + is_wrong) % CLASS_COUNT;
        probabilities[i * CLASS_COUNT + predicted_label] = 1;
    }
    return true;
}

static Matrix create_simulated_points(Rng *rng, int row_count) {
    constexpr int dimension = 16;
    float *values = create_random_floats(rng, (size_t)row_count * dimension);
    const float *centers = create_random_floats(rng, (size_t)row_count * dimension);
    for (int i = 0; i < row_count; i++) {
        float stddev = i % 2 ? 0.1F : 0.001F;
        int cluster = i / SIMULATED_CLUSTER_SIZE;
        for (int j = 0; j < dimension; j++) {
            values[i * dimension + j] =
                centers[cluster * dimension + j] + values[i * dimension + j] * stddev;
        }
    }
    return (Matrix){.data = values, .row_count = row_count, .column_count = dimension};
}

static Regime simulate_regime(MixtureModel model, int labeled_count, Rng rng) {
    int row_count = labeled_count + SIMULATED_CLUSTER_SIZE;
    Matrix points = create_simulated_points(&rng, row_count);
    MemoryPool *memory = create_memory_pool((PoolArrays){.features = points,
                                                         .class_count = CLASS_COUNT,
                                                         .labeled_count = labeled_count,
                                                         .labeled_class_count = 1});
    int *labels = ALLOCATE(int, labeled_count);
    for (int i = 0; i < labeled_count; i++) {
        labels[i] = get_simulated_label(i);
    }
    memory->embedding = points;
    memory->pool.labels = labels;
    memory->pool.source.fit_predict = predict_by_mixture_model;
    MixtureModel *pool_model = ALLOCATE(MixtureModel, 1);
    *pool_model = model;
    memory->user_data = pool_model;
    SelectionRequest request = {.pool = &memory->pool, .budget = 1, .rng = rng};
    OWNED(Selection) *selection =
        run_request(request, "{\"name\": \"misal\", \"remove\": 0.08, \"validation\": 0.1, "
                             "\"low\": \"random\", \"high\": \"random\"}");
    return selection->state.regime;
}

// Each budget lies on both sides of the transition, depending on the model's rate.
TEST(misal_on_a_simulated_learner_finds_the_theoretical_regime) {
    int regime_counts[REGIME_RANDOM + 1] = {};
    for (int budget = 600; budget <= 1800; budget += 600) {
        for (int rate_factor = 1; rate_factor <= 8; rate_factor *= 2) {
            MixtureModel model = {.p = 0.5, .alpha = 0.2, .rate = rate_factor * 1.2 / budget};
            MixtureTransitions transitions = mixture_compute_transitions(model, 0.08 * budget);
            double training_count = 0.9 * budget;
            if (training_count > 0.8 * transitions.low &&
                training_count < 1.25 * transitions.high) {
                continue; // near the transition, the arms differ by less than one prediction
            }
            Regime expected = budget < transitions.equivalent ? REGIME_LOW : REGIME_HIGH;
            assert_int_equal(simulate_regime(model, budget, rng_create(budget + rate_factor)),
                             expected);
            regime_counts[expected]++;
        }
    }
    assert_true(regime_counts[REGIME_LOW] >= 3);
    assert_true(regime_counts[REGIME_HIGH] >= 3);
}

static double count_trainings(const char *settings) {
    OWNED(StrategyConfig) *config = parse_strategy(settings);
    return strategy_config_count_trainings(
        config, (SelectionWorkload){.labeled_count = 100, .budget = 100});
}

TEST(misal_cost_includes_the_removal_test_and_the_costlier_regime) {
    EXPECT_NEAR(count_trainings("{\"name\": \"misal\", \"test\": \"paper\"}"), 30, 1e-12);
    EXPECT_NEAR(count_trainings("\"misal\""), 0.9, 1e-12);
    EXPECT_NEAR(
        count_trainings("{\"name\": \"misal\", \"learner\": \"linear\", \"high\": \"uherding\"}"),
        0.7, 1e-12);
}

RUN_CASES(CASE(misal_for_every_order_and_tie_of_the_arms_runs_the_expected_strategy),
          CASE(misal_with_one_label_per_class_uses_the_low_regime),
          CASE(misal_on_a_simulated_learner_finds_the_theoretical_regime),
          CASE(misal_cost_includes_the_removal_test_and_the_costlier_regime))
