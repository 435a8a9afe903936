// TCM and Refine, which delegate to other strategies.
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 300;
constexpr int LABELED_COUNT = 12;
constexpr int CLASS_COUNT = 3;
constexpr int BUDGET = 4;

static MemoryPool *create_pool(void) {
    Rng rng = rng_create(1);
    return create_memory_pool((PoolArrays){
        .features = create_clustered_rows(&rng, ROW_COUNT, 8, CLASS_COUNT, 1),
        .class_count = CLASS_COUNT,
        .labeled_count = LABELED_COUNT,
    });
}

static void expect_equal_selections(const char *settings, const char *expected_settings,
                                    int budget) {
    OWNED(Selection) *actual = run_selection(create_pool(), settings, budget, 1);
    OWNED(Selection) *expected = run_selection(create_pool(), expected_settings, budget, 1);
    assert_memory_equal(actual->indices, expected->indices, budget * sizeof(int));
}

TEST(tcm_switches_to_margin_above_three_budgets_of_labels) {
    expect_equal_selections("\"tcm\"", "\"typiclust\"", LABELED_COUNT / 3);
    expect_equal_selections("\"tcm\"", "\"margin\"", LABELED_COUNT / 3 - 1);
    expect_equal_selections("{\"name\": \"tcm\", \"rounds\": 0, \"high\": \"badge\"}", "\"badge\"",
                            9);
}

TEST(refine_without_levels_equals_its_final_strategy) {
    expect_equal_selections("{\"name\": \"refine\", \"depth\": 0}", "\"uherding\"", BUDGET);
}

// The strategies of this test score each candidate on its own, so they need no subpool.
static Selection *select_among(const MemoryPool *memory, const char *settings,
                               const int *candidate_indices, int candidate_count) {
    AUTO_FREE int *sorted_indices = copy_ints(candidate_indices, candidate_count);
    sort_ints(sorted_indices, candidate_count);
    Pool pool = memory->pool;
    pool.unlabeled_indices = sorted_indices;
    pool.unlabeled_count = candidate_count;
    return run_request((SelectionRequest){.pool = &pool, .budget = BUDGET}, settings);
}

// Replaces `candidate_indices` by the union of ten batches, and returns its size.
static int filter_with_reference(const MemoryPool *memory, Rng level_rng, int sample_size,
                                 int *candidate_indices, int candidate_count) {
    bool is_kept[ROW_COUNT] = {};
    for (int batch = 0; batch < 10; batch++) {
        Rng rng = rng_derive_by_name(rng_derive_by_index(level_rng, batch), "sample");
        rng_sample(&rng, candidate_indices, candidate_count, sample_size);
        OWNED(Selection) *selection = select_among(
            memory, batch % 2 == 0 ? "\"margin\"" : "\"entropy\"", candidate_indices, sample_size);
        for (int i = 0; i < BUDGET; i++) {
            is_kept[selection->indices[i]] = true;
        }
    }
    int kept_count = 0;
    for (int row = 0; row < ROW_COUNT; row++) {
        candidate_indices[kept_count] = row;
        kept_count += is_kept[row];
    }
    rng_sample(&level_rng, candidate_indices, kept_count, kept_count);
    return kept_count;
}

TEST(refine_selects_from_the_union_of_the_last_level) {
    const MemoryPool *memory = create_pool();
    Rng rng = rng_derive_by_index(rng_derive_by_name(rng_create(1), "query"), 1);
    int candidate_indices[ROW_COUNT];
    int candidate_count = memory->pool.unlabeled_count;
    memcpy(candidate_indices, memory->pool.unlabeled_indices, candidate_count * sizeof(int));
    for (int level = 0; level < 3; level++) {
        int sample_size = level == 0 ? 20 : MAX(BUDGET, candidate_count / 4);
        candidate_count = filter_with_reference(memory, rng_derive_by_index(rng, level),
                                                sample_size, candidate_indices, candidate_count);
    }
    OWNED(Selection) *expected =
        select_among(memory, "\"least-confidence\"", candidate_indices, candidate_count);
    OWNED(Selection) *actual = run_selection(
        memory,
        "{\"name\": \"refine\", \"strategies\": [\"margin\", \"entropy\"], \"depth\": 3, "
        "\"batches\": 11, \"sample\": 20, \"alpha\": 0.25, \"final\": \"least-confidence\"}",
        BUDGET, 1);
    assert_int_equal(json_get_int(get_notes(actual), "filtered"), candidate_count);
    assert_memory_equal(actual->indices, expected->indices, BUDGET * sizeof(int));
}

static bool count_and_fit_predict(void *context, const FitPredictRequest *request,
                                  float *probabilities, Error *fit_error) {
    const MemoryPool *memory = context;
    int *training_count = memory->user_data;
    (*training_count)++;
    return memory_pool_fit_predict(context, request, probabilities, fit_error);
}

TEST(refine_calibrates_uherding_with_one_training) {
    MemoryPool *memory = create_pool();
    int training_count = 0;
    memory->user_data = &training_count;
    memory->pool.source.fit_predict = count_and_fit_predict;
    OWNED(Selection) *selection = run_selection(memory, "\"refine\"", BUDGET, 1);
    assert_int_equal(training_count, 1);
}

TEST(refine_with_empty_ensemble_fails) {
    const Json *options =
        track_json(json_parse_trusted("{\"name\": \"refine\", \"strategies\": []}"));
    assert_null(strategy_config_create(options, &error));
    assert_non_null(strstr(error.message, "\"strategies\" must be a list"));
}

RUN_CASES(CASE(tcm_switches_to_margin_above_three_budgets_of_labels),
          CASE(refine_without_levels_equals_its_final_strategy),
          CASE(refine_selects_from_the_union_of_the_last_level),
          CASE(refine_calibrates_uherding_with_one_training),
          CASE(refine_with_empty_ensemble_fails))
