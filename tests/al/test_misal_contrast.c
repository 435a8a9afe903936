// MiSAL's default regime test, on stub learners whose accuracy depends on what they train on.
#include "tests/al/selection_helpers.h"

constexpr int CLASS_COUNT = 2;
constexpr int UNLABELED_COUNT = 1000;
constexpr int BUDGET = 5;

// Row i has label i % 2. Rows 0 and 1 of every four are typical: they lie in dense clusters.
static bool is_typical(int row_index) {
    return row_index % 4 < 2;
}

typedef struct {
    // An arm is wrong on every nth row, or on none if n is 0.
    int low_arm_error_period;
    int high_arm_error_period;
    bool is_teacher_biased; // it is wrong on the rows on which the high arm is wrong
    int training_count;
    int min_class_size; // over all training sets
} LearnerStub;

static bool predict_with_stub(void *context, const FitPredictRequest *request, float *probabilities,
                              Error *) {
    const MemoryPool *memory = context;
    LearnerStub *stub = memory->user_data;
    bool *is_trained_on = ALLOCATE(bool, memory->pool.row_count);
    int typical_count = 0;
    int class_sizes[CLASS_COUNT] = {};
    for (int i = 0; i < request->labeled_count; i++) {
        assert_in_range(request->row_indices[i], 0, memory->pool.labeled_count - 1);
        is_trained_on[request->row_indices[i]] = true;
        typical_count += is_typical(request->row_indices[i]);
        class_sizes[request->labels[i]]++;
    }
    stub->min_class_size = MIN(stub->min_class_size, MIN(class_sizes[0], class_sizes[1]));
    bool is_low_arm = 2 * typical_count < request->labeled_count;
    int error_period = is_low_arm ? stub->low_arm_error_period : stub->high_arm_error_period;
    if (request->learner == FIT_LINEAR_LEARNER) {
        error_period = stub->is_teacher_biased ? stub->high_arm_error_period : 0;
    } else {
        stub->training_count++;
    }
    for (int i = 0; i < request->predicted_count; i++) {
        int row_index = request->predicted_indices[i];
        assert_false(is_trained_on[row_index]);
        bool is_wrong = error_period > 0 && row_index % error_period == 0;
        probabilities[i * CLASS_COUNT + (row_index + is_wrong) % CLASS_COUNT] = 1;
    }
    return true;
}

// With `is_class_0_denser`, every row of class 0 is more typical than every row of class 1.
static MemoryPool *create_stub_pool(int labeled_count, LearnerStub stub, bool is_class_0_denser) {
    constexpr int dimension = 8;
    int row_count = labeled_count + UNLABELED_COUNT;
    Rng rng = rng_create(1);
    float *values = create_random_floats(&rng, (size_t)row_count * dimension);
    for (int i = 0; i < row_count; i++) {
        bool is_dense = is_class_0_denser ? i % CLASS_COUNT == 0 : is_typical(i);
        values[i * dimension + i % CLASS_COUNT] += is_dense ? 100 : 0;
    }
    MemoryPool *memory = create_memory_pool((PoolArrays){
        .features = {.data = values, .row_count = row_count, .column_count = dimension},
        .class_count = CLASS_COUNT,
        .probabilities = create_random_probabilities(&rng, row_count, CLASS_COUNT),
        .labeled_count = labeled_count,
    });
    stub.min_class_size = labeled_count;
    memory->user_data = memcpy(ALLOCATE(LearnerStub, 1), &stub, sizeof stub);
    memory->pool.source.fit_predict = predict_with_stub;
    return memory;
}

static double get_difference(const Selection *selection, const char *name, const char *statistic) {
    return json_get_double(json_get(json_get(get_notes(selection), "difference"), name), statistic);
}

static void expect_decision(int labeled_count, LearnerStub stub, Regime expected_regime,
                            const char *expected_strategy, int expected_training_count) {
    MemoryPool *memory = create_stub_pool(labeled_count, stub, false);
    OWNED(Selection) *actual = run_selection(memory, "\"misal\"", BUDGET, 1);
    assert_int_equal(actual->state.regime, expected_regime);
    assert_int_equal(((LearnerStub *)memory->user_data)->training_count, expected_training_count);
    assert_int_equal(json_get_int(get_notes(actual), "trainings"), expected_training_count);
    OWNED(Selection) *expected = run_selection(memory, expected_strategy, BUDGET, 1);
    assert_memory_equal(actual->indices, expected->indices, BUDGET * sizeof(int));
}

TEST(contrast_test_at_any_label_count_follows_the_learner) {
    for (int labeled_count = 40; labeled_count <= 1000; labeled_count *= 5) {
        expect_decision(labeled_count, (LearnerStub){.low_arm_error_period = 7}, REGIME_LOW,
                        "\"probcover\"", 2);
        expect_decision(labeled_count, (LearnerStub){.high_arm_error_period = 7}, REGIME_HIGH,
                        "\"badge\"", 2);
    }
}

TEST(contrast_test_with_equal_arms_repeats_once_and_selects_at_random) {
    LearnerStub stub = {.low_arm_error_period = 7, .high_arm_error_period = 7};
    expect_decision(200, stub, REGIME_RANDOM, "\"random\"", 4);
}

TEST(contrast_test_reports_the_binomial_mean_and_standard_error) {
    MemoryPool *memory = create_stub_pool(200, (LearnerStub){.low_arm_error_period = 5}, false);
    OWNED(Selection) *selection = run_selection(memory, "\"misal\"", BUDGET, 1);
    EXPECT_NEAR(get_difference(selection, "agreement", "mean"), 0.2, 1e-12);
    EXPECT_NEAR(get_difference(selection, "agreement", "standard_error"),
                sqrt(0.2 * 0.8 / UNLABELED_COUNT), 1e-4);
    EXPECT_NEAR(get_difference(selection, "contrast", "mean"), 0.2, 1e-12);
    assert_int_equal(json_get_int(get_notes(selection), "removed"), 54); // 30% of 180
}

TEST(contrast_test_with_many_labels_corrects_a_biased_teacher) {
    LearnerStub stub = {.high_arm_error_period = 31, .is_teacher_biased = true};
    OWNED(Selection) *selection =
        run_selection(create_stub_pool(20000, stub, false), "\"misal\"", BUDGET, 1);
    assert_true(get_difference(selection, "agreement", "mean") > 0.03);
    assert_int_equal(selection->state.regime, REGIME_HIGH);
}

TEST(contrast_test_with_one_dense_class_keeps_that_class) {
    MemoryPool *memory = create_stub_pool(1000, (LearnerStub){}, true);
    OWNED(Selection) *selection = run_selection(memory, "\"misal\"", 500, 1);
    assert_int_equal(json_get_int(get_notes(selection), "removed"), 450);
    assert_true(((LearnerStub *)memory->user_data)->min_class_size > 180);
}

static const char *get_test_name(const char *settings) {
    OWNED(StrategyConfig) *config = parse_strategy(settings);
    return FORMAT("%s", json_get_string(config->json, "test"));
}

TEST(misal_with_a_changed_paper_option_runs_the_paper_test) {
    assert_string_equal(get_test_name("\"misal\""), "contrast");
    assert_string_equal(get_test_name("{\"name\": \"misal\", \"folds\": 10, \"low\": \"coreset\", "
                                      "\"remove_low\": {\"name\": \"typiclust\"}}"),
                        "contrast");
    assert_string_equal(get_test_name("{\"name\": \"misal\", \"folds\": 3}"), "paper");
    assert_string_equal(get_test_name("{\"name\": \"misal\", \"remove_low\": \"random\"}"),
                        "paper");
    OWNED(Json) *json =
        json_parse_trusted("{\"name\": \"misal\", \"test\": \"contrast\", \"folds\": 3}");
    assert_null(strategy_config_create(json, &error));
    EXPECT_CONTAINS(error.message, "\"folds\" applies only");
}

RUN_CASES(CASE(contrast_test_at_any_label_count_follows_the_learner),
          CASE(contrast_test_with_equal_arms_repeats_once_and_selects_at_random),
          CASE(contrast_test_reports_the_binomial_mean_and_standard_error),
          CASE(contrast_test_with_many_labels_corrects_a_biased_teacher),
          CASE(contrast_test_with_one_dense_class_keeps_that_class),
          CASE(misal_with_a_changed_paper_option_runs_the_paper_test))
