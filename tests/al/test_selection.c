// strategy_select, and the state and diagnostics of a Selection.
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 120;
constexpr int BUDGET = 6;

static MemoryPool *create_pool(int labeled_count) {
    Rng rng = rng_create(1);
    return create_memory_pool(
        (PoolArrays){.features = create_clustered_rows(&rng, ROW_COUNT, 8, 3, 0.4F),
                     .class_count = 3,
                     .labeled_count = labeled_count});
}

static Selection *select_after(const Selection *previous, int labeled_count, const char *settings) {
    SelectionRequest request = {.pool = &create_pool(labeled_count)->pool,
                                .budget = BUDGET,
                                .previous_state = previous ? &previous->state : nullptr};
    return run_request(request, settings);
}

static const char *format_selection(const Selection *selection) {
    return allocation_list_add(&scratch, json_format(track_json(selection_to_json(selection))));
}

TEST(selection_json_round_trip_keeps_all_keys_in_order) {
    const char *text =
        "{\"notes\":{\"untested\":true,\"regime\":\"low\",\"inner\":{\"parts\":[{},"
        "{\"candidates\":9,\"coverage\":0.25,\"competence\":0.5,\"radii\":[0.6,0.275]},"
        "{\"fallback\":\"random: there is no model until two classes have labels\"}]}},"
        "\"rows\":[7,3]}";
    OWNED(Selection) *selection = selection_from_json(track_json(json_parse_trusted(text)));
    assert_string_equal(format_selection(selection), text);
    assert_int_equal(selection->state.regime, REGIME_LOW);
    assert_int_equal(selection->state.inner->state.parts[1]->state.radius_count, 2);
    assert_int_equal(selection_find_candidate_cap(selection), 9);
    assert_true(selection_has_random_fallback(selection));
}

TEST(dcom_nested_in_mix_receives_its_stored_state) {
    const char *mix = "{\"name\": \"mix\", \"parts\": [{\"strategy\": \"dcom\", \"share\": 1}]}";
    OWNED(Selection) *first_alone = select_after(nullptr, 3, "\"dcom\"");
    OWNED(Selection) *expected = select_after(first_alone, 9, "\"dcom\"");
    assert_true(expected->state.radii[0] == 0.6);
    assert_true(expected->state.radii[8] != 0.6);

    OWNED(Selection) *first = select_after(nullptr, 3, mix);
    OWNED(Selection) *stored = selection_from_json(track_json(selection_to_json(first)));
    OWNED(Selection) *actual = select_after(stored, 9, mix);
    assert_string_equal(format_selection(actual->state.parts[0]), format_selection(expected));
}

TEST(margin_without_model_falls_back_to_random) {
    OWNED(Selection) *actual = select_after(nullptr, 0, "\"margin\"");
    OWNED(Selection) *expected = select_after(nullptr, 0, "\"random\"");
    assert_memory_equal(actual->indices, expected->indices, BUDGET * sizeof(int));
    assert_true(selection_has_random_fallback(actual));
    assert_false(selection_has_random_fallback(expected));
}

static void expect_selection_error(int budget, ErrorCode expected_code) {
    OWNED(StrategyConfig) *config = parse_strategy("\"random\"");
    SelectionRequest request = {.pool = &create_pool(0)->pool, .config = config, .budget = budget};
    OWNED(Selection) *selection = strategy_select(&request, &error);
    assert_null(selection);
    assert_int_equal(error.code, expected_code);
}

TEST(strategy_select_with_budget_above_candidate_count_fails) {
    expect_selection_error(ROW_COUNT + 1, ERROR_INVALID_INPUT);
}

static bool report_canceled(void *) {
    return true;
}

TEST(strategy_select_in_canceled_context_fails) {
    test_context.is_canceled = report_canceled;
    expect_selection_error(BUDGET, ERROR_CANCELED);
}

RUN_CASES(CASE(selection_json_round_trip_keeps_all_keys_in_order),
          CASE(dcom_nested_in_mix_receives_its_stored_state),
          CASE(margin_without_model_falls_back_to_random),
          CASE(strategy_select_with_budget_above_candidate_count_fails),
          CASE(strategy_select_in_canceled_context_fails))
