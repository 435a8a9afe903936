// Every strategy through `alba select` on the pools of tests/al/edge_cases.h: with the real
// learner, clustering and external program.
#include "tests/al/edge_cases.h"
#include "tests/support/program.h"

// Prints the last `budget` entries of unlabeled.npy, whose header has 128 bytes.
static const char EXTERNAL_SCRIPT[] = "od -An -v -td4 -w4 -j128 $1/unlabeled.npy | "
                                      "tail -n $(tr -dc 0-9: < $1/view.json | cut -d: -f3)\n";

static const char *get_strategy_flags(const Strategy *strategy) {
    if (strategy->get_program) {
        return " --set command=[\"sh\",\"select.sh\"]";
    }
    // One strategy covers ClusterGAN, which is slower than fuzzy k-means.
    if (string_equals(strategy->name, "lscbs-entropy")) {
        return " --set clustering.steps=1";
    }
    return strategy->required_inputs & INPUT_MEMBERSHIPS ? " --set clustering.memberships=fuzzy"
                                                         : "";
}

// Returns the flags that name the files.
static const char *write_arrays(PoolArrays arrays) {
    int labeled_class_count =
        arrays.labeled_class_count > 0 ? arrays.labeled_class_count : arrays.class_count;
    write_float_npy("E.npy", arrays.features, 0);
    write_label_npy("Y.npy", arrays.features.row_count, arrays.labeled_count, labeled_class_count);
    if (!arrays.probabilities.data) {
        return "--embeddings E.npy --labels Y.npy";
    }
    write_float_npy("P.npy", arrays.probabilities, arrays.dropout_sample_count);
    return "--embeddings E.npy --labels Y.npy --probs P.npy";
}

static const Json *run_select(const char *arguments) {
    return track_json(json_parse_trusted(RUN_EXPECT_SUCCESS("select --json %s", arguments).output));
}

static void check_all_strategies(PoolArrays arrays, int budget) {
    write_text("select.sh", EXTERNAL_SCRIPT);
    const char *array_flags = write_arrays(arrays);
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        const char *arguments =
            FORMAT("--strategy %s%s --budget %d --classes %d --seed 1 %s", STRATEGIES[i]->name,
                   get_strategy_flags(STRATEGIES[i]), budget, arrays.class_count, array_flags);
        const Json *selection = run_select(arguments);
        const Json *repetition = run_select(arguments);
        expect_valid_selection(arguments, arrays, budget, selection, repetition);
    }
}

TEST(select_with_duplicate_rows_is_valid) {
    check_duplicate_rows(check_all_strategies);
}

TEST(select_with_one_hot_probabilities_and_zero_rows_is_valid) {
    check_one_hot_probabilities_and_zero_rows(check_all_strategies);
}

TEST(select_with_budget_of_all_candidates_is_valid) {
    check_budget_of_all_candidates(check_all_strategies);
}

TEST(select_with_missing_classes_is_valid) {
    check_missing_classes(check_all_strategies);
}

TEST(select_with_random_shapes_is_valid) {
    check_random_shapes(check_all_strategies);
}

RUN_CASES(CASE(select_with_duplicate_rows_is_valid),
          CASE(select_with_one_hot_probabilities_and_zero_rows_is_valid),
          CASE(select_with_budget_of_all_candidates_is_valid),
          CASE(select_with_missing_classes_is_valid), CASE(select_with_random_shapes_is_valid))
