// Every strategy of the registry on the pools of edge_cases.h.
#include "tests/al/edge_cases.h"

static const Json *select_as_json(PoolArrays arrays, const char *settings, int budget) {
    OWNED(Selection) *selection = run_selection(create_memory_pool(arrays), settings, budget, 1);
    return track_json(selection_to_json(selection));
}

static void check_strategy(PoolArrays arrays, const char *settings, int budget) {
    const Json *selection = select_as_json(arrays, settings, budget);
    const Json *repetition = select_as_json(arrays, settings, budget);
    expect_valid_selection(settings, arrays, budget, selection, repetition);

    OWNED(Selection) *restored = selection_from_json(selection);
    const Json *restored_json = track_json(selection_to_json(restored));
    EXPECT(hash_equals(hash_json((Hash){}, restored_json), hash_json((Hash){}, selection)),
           "%s: selection_from_json changes the stored form", settings);
}

static void check_all_strategies(PoolArrays arrays, int budget) {
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        const Strategy *strategy = STRATEGIES[i];
        const char *options = strategy->get_program ? ", \"command\": [\"unused\"]" : "";
        check_strategy(arrays, FORMAT("{\"name\": \"%s\"%s}", strategy->name, options), budget);
    }
}

TEST(strategies_with_duplicate_rows_are_valid) {
    check_duplicate_rows(check_all_strategies);
}

TEST(strategies_with_one_hot_probabilities_and_zero_rows_are_valid) {
    check_one_hot_probabilities_and_zero_rows(check_all_strategies);
}

TEST(strategies_with_budget_of_all_candidates_are_valid) {
    check_budget_of_all_candidates(check_all_strategies);
}

TEST(strategies_with_missing_classes_are_valid) {
    check_missing_classes(check_all_strategies);
}

TEST(strategies_with_random_shapes_are_valid) {
    check_random_shapes(check_all_strategies);
}

TEST(strategies_with_extreme_radius_or_cap_are_valid) {
    Rng rng = rng_create(6);
    PoolArrays arrays = {.features = create_clustered_rows(&rng, 200, 8, 4, 0.5F),
                         .class_count = CLASS_COUNT,
                         .labeled_count = 10};
    check_strategy(arrays, "{\"name\": \"probcover\", \"delta\": 2.1}", 150);
    check_strategy(arrays, "{\"name\": \"probcover\", \"delta\": 0.00001}", 50);
    check_strategy(arrays, "{\"name\": \"maxherding\", \"length_scale\": 0.001}", 50);
    check_strategy(arrays, "{\"name\": \"dcom\", \"candidates\": 5}", 20);
    const Json *selection =
        select_as_json(arrays, "{\"name\": \"uherding\", \"candidates\": 50}", 5);
    assert_int_equal(json_get_int(json_get(selection, "notes"), "candidates"), 50);
}

RUN_CASES(CASE(strategies_with_duplicate_rows_are_valid),
          CASE(strategies_with_one_hot_probabilities_and_zero_rows_are_valid),
          CASE(strategies_with_budget_of_all_candidates_are_valid),
          CASE(strategies_with_missing_classes_are_valid),
          CASE(strategies_with_random_shapes_are_valid),
          CASE(strategies_with_extreme_radius_or_cap_are_valid))
