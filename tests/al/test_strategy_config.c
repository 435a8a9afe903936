// The properties of a parsed strategy. An algorithm version changes the store keys of the
// strategies that run that algorithm, and no others.
#include "tests/al/selection_helpers.h"

static const char EXTERNAL_SETTINGS[] =
    "{\"name\": \"external\", \"command\": [\"sh\", \"select.sh\"], \"needs\": []}";

static Hash compute_key(const StrategyConfig *config) {
    return strategy_config_extend_key((Hash){}, config, hash_string);
}

static bool is_key_versioned(const char *settings) {
    OWNED(StrategyConfig) *config = parse_strategy(settings);
    return !hash_equals(compute_key(config), hash_json((Hash){}, config->json));
}

static bool runs_program(const char *settings) {
    OWNED(StrategyConfig) *config = parse_strategy(settings);
    return strategy_config_runs_program(config);
}

static const char *format_mix(const char *strategy, double fraction) {
    return FORMAT("{\"name\": \"mix\", \"parts\": [{\"strategy\": %s, \"share\": %g}]}", strategy,
                  fraction);
}

static const char *format_misal(const char *remove_high) {
    return FORMAT("{\"name\": \"misal\", \"low\": \"coreset\", \"remove_low\": \"random\", "
                  "\"remove_high\": %s}",
                  remove_high);
}

TEST(key_with_default_options_is_versioned_only_for_changed_algorithms) {
    const char *versioned_names =
        " typiclust inverse-typiclust probcover balanced batchbald dcom mix misal "
        "dropquery alfamix tcm refine auto ";
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        const char *name = STRATEGIES[i]->name;
        if (STRATEGIES[i]->get_program) {
            continue;
        }
        bool expected = strstr(versioned_names, FORMAT(" %s ", name));
        EXPECT(is_key_versioned(FORMAT("\"%s\"", name)) == expected, "%s: expected versioned = %d",
               name, expected);
    }
}

TEST(key_version_depends_on_options_and_nested_strategies) {
    assert_false(is_key_versioned("{\"name\": \"probcover\", \"delta\": 0.5}"));
    assert_false(is_key_versioned("{\"name\": \"batchbald\", \"labellings\": 255}"));
    assert_false(is_key_versioned(format_mix("\"margin\"", 0.5)));
    assert_false(is_key_versioned(format_mix("\"typiclust\"", 0)));
    assert_false(is_key_versioned(format_misal("\"margin\"")));
    assert_true(is_key_versioned(format_misal(format_mix("\"probcover\"", 0.5))));
}

TEST(key_does_not_depend_on_the_label) {
    OWNED(StrategyConfig) *unlabeled = parse_strategy("\"margin\"");
    OWNED(StrategyConfig) *labeled = parse_strategy("{\"name\": \"margin\", \"label\": \"other\"}");
    assert_string_equal(unlabeled->label, "margin");
    assert_string_equal(labeled->label, "other");
    assert_true(hash_equals(compute_key(labeled), compute_key(unlabeled)));
}

TEST(key_includes_the_arguments_of_nested_programs) {
    OWNED(StrategyConfig) *config = parse_strategy(format_misal(format_mix(EXTERNAL_SETTINGS, 1)));
    Hash expected = hash_string(hash_string(hash_json((Hash){}, config->json), "sh"), "select.sh");
    assert_true(hash_equals(compute_key(config), expected));
}

TEST(external_program_at_any_depth_is_detected) {
    assert_true(runs_program(EXTERNAL_SETTINGS));
    assert_true(runs_program(format_misal(format_mix(EXTERNAL_SETTINGS, 1))));
    assert_false(runs_program("\"misal\""));
}

RUN_CASES(CASE(key_with_default_options_is_versioned_only_for_changed_algorithms),
          CASE(key_version_depends_on_options_and_nested_strategies),
          CASE(key_does_not_depend_on_the_label),
          CASE(key_includes_the_arguments_of_nested_programs),
          CASE(external_program_at_any_depth_is_detected))
