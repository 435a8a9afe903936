// Grids, merged reports, baselines, and extending or recomputing a run.
#include "tests/cli/run_helpers.h"

static constexpr char GRID_CONFIG[] =
    "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": \"pixels\", \"seeds\": 2,"
    " \"strategies\": [\"random\", \"margin\"], \"budgets\": {\"initial\": 6, \"query\": 5},"
    " \"grid\": {\"embedding.method\": [\"pixels\", \"gradients\"], \"learner.c\": [0.01, 100]}}";

static constexpr char SMALL_RESNET_RUN[] =
    "run config.json --out a --set strategies=[\"random\",\"typiclust\"] --set embedding=pixels";

// The rows of a results.csv that end with `suffix`, without it.
static char *filter_rows(const char *csv, const char *suffix) {
    StringBuffer rows = {};
    string_buffer_append_string(&rows, "");
    char *cursor = FORMAT("%s", strchr(csv, '\n') + 1);
    for (const char *row = strsep(&cursor, "\n"); *row; row = strsep(&cursor, "\n")) {
        if (string_ends_with(row, suffix)) {
            string_buffer_append_format(&rows, "%.*s\n", (int)(strlen(row) - strlen(suffix)), row);
        }
    }
    return allocation_list_add(&scratch, rows.data);
}

static char *read_header(const char *path) {
    return strtok(read_text(path), "\n");
}

TEST(grid_point_has_the_results_of_a_separate_run) {
    char *results = run_baseline_experiment(GRID_CONFIG);
    EXPECT_CONTAINS(results, ",candidates,embedding.method,learner.c\n");
    assert_int_equal(count_occurrences(results, "\n"), 1 + 4 * 2 * 2 * 2);
    RUN_EXPECT_SUCCESS(
        "run config.json --out one --set grid={} --set embedding=gradients --set learner.c=0.01");
    char *expected = filter_rows(read_text("one/results.csv"), "");
    assert_string_equal(filter_rows(results, ",gradients,0.01"), expected);
    assert_string_not_equal(filter_rows(results, ",gradients,100"), expected);
    assert_string_not_equal(filter_rows(results, ",pixels,0.01"), expected);
    assert_int_equal(count_matching_paths("baseline/plots/*-learner-c-at-6-5.pdf"), 1);
}

TEST(grid_gives_equal_results_when_sharded_resumed_or_run_from_its_saved_config) {
    char *results = run_baseline_experiment(GRID_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out sharded --shard 1/2");
    assert_false(file_exists("sharded/results.csv"));
    RUN_EXPECT_SUCCESS("run config.json --out sharded --shard 0/2");
    assert_string_equal(read_text("sharded/results.csv"), results);
    RUN_EXPECT_SUCCESS("run config.json --out extended --set grid.learner.c=[100]");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("run config.json --out extended --dry-run --json").output,
                    "\"cells\":16,\"cells_done\":8,");
    RUN_EXPECT_SUCCESS("run baseline/config.json --out extended --jobs 2");
    assert_string_equal(read_text("extended/results.csv"), results);
    assert_false(file_exists("extended/earlier"));
    file_remove_tree("extended/results.csv");
    RUN_EXPECT_SUCCESS("report extended");
    assert_string_equal(read_text("extended/results.csv"), results);
}

TEST(grid_trains_shared_networks_once_also_in_parallel) {
    write_mnist_experiment(RESNET_CONFIG);
    const char *grid = "--set grid={\"embedding.method\":[\"pixels\",\"gradients\"],"
                       "\"strategies.typiclust.neighbours\":[2,9]}";
    const char *log = RUN_EXPECT_SUCCESS("%s %s --jobs 2", SMALL_RESNET_RUN, grid).error_output;
    assert_int_equal(count_occurrences(log, "on 17 labels"), 1);
    assert_int_equal(count_matching_paths("a/store/cell-*"), 1 + 4);
    assert_int_equal(count_occurrences(read_text("a/results.csv"), "mnist,random,17,4,1,"), 4);
}

TEST(grid_over_the_learner_shares_selections_that_ignore_it) {
    write_mnist_experiment(GRID_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --set strategies=[\"maxherding\"]");
    // Two embeddings and two seeds, for eight tasks.
    assert_int_equal(count_matching_paths("a/store/choice-*"), 4);
}

TEST(dry_run_counts_shared_work_once_and_needs_no_standard_dataset) {
    write_text("config.json", RESNET_CONFIG);
    const char *output =
        RUN_EXPECT_SUCCESS("%s --dry-run --json --set dataset.size=50 "
                           "--set grid.embedding.method=[\"pixels\",\"gradients\"]",
                           SMALL_RESNET_RUN)
            .output;
    // The initial network, random's, and typiclust's on each embedding.
    EXPECT_CONTAINS(output, "\"cells\":4,\"cells_done\":0,\"trainings\":4,");
    assert_false(file_exists("a"));
    write_text("config.json", LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --dry-run --set dataset=imagenet50 --set dataset.size=60 "
                       "--set dataset.test_size=5");
    RUN_EXPECT_USAGE_ERROR("the pool of cifar100 has 50000",
                           "run config.json --dry-run --set dataset=cifar100 "
                           "--set budgets.1.initial=50000");
    RUN_EXPECT_USAGE_ERROR("alba fetch mnist", "run config.json");
}

TEST(grid_sweeps_whole_objects_defaults_budgets_and_the_dataset) {
    write_mnist_experiment(GRID_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --seed 1 --set grid={\"dataset\":[\"mnist\","
                       "{\"name\":\"mnist\",\"label\":\"=<b>\"}],\"dataset.size\":[null,40],"
                       "\"budgets.query\":[3,4]}");
    const char *results = read_text("a/results.csv");
    EXPECT_CONTAINS(results, ",grid.dataset,dataset.size,budgets.query\n");
    EXPECT_CONTAINS(filter_rows(results, ",mnist,default,3"), "mnist,margin,6,3,1,9,");
    EXPECT_CONTAINS(filter_rows(results, ",'=<b>,40,4"), "'=<b>,margin,6,4,1,10,");
    assert_null(strstr(read_text("a/report.html"), "=<b>"));
    assert_null(strstr(read_text("a/summary.csv"), ",=<b>"));
}

TEST(invalid_grid_fails_before_any_work) {
    static const char *const cases[][2] = {
        {"grid=[1]", "must be an object"},
        {"grid.learner.c=1", "\"learner.c\" must be a list"},
        {"grid.learner.c=[]", "must be a list"},
        {"grid.learner.c=[1,1]", "holds 1 twice"},
        {"grid.learner.c=[1,-1]", "at the grid point embedding.method=pixels, learner.c=-1"},
        {"grid.learner.k=[1]", "has no key \"k\""},
        {"grid.seeds=[1,2]", "the same for all grid points"},
        {"grid.learner=[\"linear\"]", "would overwrite \"learner.c\""},
        {"grid.strategies.badge.candidates=[1]", "nor an item's label"},
        {"grid.budgets.query=[1,99]", "needs 105 images"},
        {"learner.c=3", "the grid sweeps learner.c"},
        {"baseline=margn", "the nearest is \"margin\""},
        {"seeds=100000 --set grid.budgets.query=[1,2]", "the limit is 1000000"},
        {"grid.a=[1,2,3,4,5,6,7] --set grid.b=[1,2,3,4,5,6] --set grid.c=[1,2,3,4,5,6]",
         "has 1008 points, and the limit is 1000"},
    };
    write_mnist_experiment(GRID_CONFIG);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        RUN_EXPECT_USAGE_ERROR(cases[i][1], "run config.json --out out --set %s", cases[i][0]);
        assert_false(file_exists("out"));
    }
}

TEST(merged_report_unites_strategies_and_seeds_of_equal_settings) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --set strategies=random");
    RUN_EXPECT_SUCCESS("run config.json --out b --seed 1");
    RUN_EXPECT_SUCCESS("run config.json --out c --seed 2 --set strategies=margin");
    char *own_results = read_text("a/results.csv");
    RUN_EXPECT_SUCCESS("report a b c");
    assert_string_equal(read_text("a/merged/results.csv"), results);
    assert_string_equal(read_text("a/merged/summary.csv"), read_text("baseline/summary.csv"));
    assert_string_equal(read_text("a/results.csv"), own_results);
    RUN_EXPECT_USAGE_ERROR("holds a run", "report a b --out c");
}

TEST(merged_report_names_only_the_options_that_differ) {
    run_baseline_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --set learner.c=1 --set embedding=gradients "
                       "--set embedding.size=8");
    const char *command = "run config.json --set strategies=[\"typiclust\"]";
    RUN_EXPECT_SUCCESS("%s --out b", command);
    RUN_EXPECT_SUCCESS("%s --out c --set strategies.typiclust.neighbours=3", command);
    RUN_EXPECT_SUCCESS("report baseline a b c --out merged");
    // The strategies of b and c join the table of the first run, which has their baseline.
    const char *gains = strstr(read_text("merged/tables.md"), "=pixels): gain over random");
    assert_non_null(gains);
    EXPECT_CONTAINS(gains, "| typiclust (neighbours=20) | ");
    EXPECT_CONTAINS(gains, "| typiclust (neighbours=3) | ");
    assert_true(string_ends_with(read_header("merged/results.csv"),
                                 ",candidates,learner.c,embedding.method"));
    assert_string_equal(filter_rows(read_text("merged/results.csv"), ",1,gradients"),
                        filter_rows(read_text("a/results.csv"), ""));
}

TEST(merged_report_separates_runs_on_different_images) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    write_mnist_dataset(71, 29);
    RUN_EXPECT_SUCCESS("run config.json --out a");
    RUN_EXPECT_SUCCESS("report baseline a --out merged");
    assert_true(string_ends_with(read_header("merged/results.csv"), ",candidates,run"));
    assert_string_equal(filter_rows(read_text("merged/results.csv"), ",baseline"),
                        filter_rows(results, ""));
}

static double get_last_gain(const char *json_output, const char *strategy_label) {
    double gain = NAN;
    JSON_EACH (row, json_get(track_json(json_parse_trusted(json_output)), "results")) {
        if (string_equals(json_get_string(row, "strategy"), strategy_label)) {
            gain = json_as_double(json_get(row, "gain"));
        }
    }
    return gain;
}

TEST(baseline_is_chosen_by_the_config_or_the_flag) {
    write_mnist_experiment(LINEAR_CONFIG);
    const char *output =
        RUN_EXPECT_SUCCESS("run config.json --out a --json --set baseline=margin").output;
    EXPECT_CONTAINS(read_text("a/tables.md"), "gain over margin");
    assert_true(isnan(get_last_gain(output, "margin")));
    double gain = get_last_gain(output, "random");
    assert_true(fabs(gain) > 0);
    output = RUN_EXPECT_SUCCESS("report a --json --baseline random").output;
    EXPECT_NEAR(get_last_gain(output, "margin"), -gain, 1e-12);
    RUN_EXPECT_USAGE_ERROR("the nearest is \"margin\"", "report a --baseline margn");
}

TEST(mixtures_are_plotted_in_one_figure) {
    write_mnist_experiment(LINEAR_CONFIG);
    StringBuffer mixtures = {};
    for (int tenths = 1; tenths <= 9; tenths++) {
        string_buffer_append_format(&mixtures,
                                    ",{\"name\":\"mix\",\"label\":\"r%d\",\"parts\":"
                                    "[{\"strategy\":\"margin\",\"share\":0.%d}]}",
                                    tenths, tenths);
    }
    RUN_EXPECT_SUCCESS("run config.json --out a --seed 1 --set strategies=[\"random\"%s]",
                       (char *)allocation_list_add(&scratch, mixtures.data));
    const char *svg = read_unique_file("a/plots/*-mixed-strategies.svg");
    EXPECT_CONTAINS(svg, ">r9</text>");
    const char *axes = "stroke=\"#333333\"";
    assert_int_equal(count_occurrences(svg, axes), 1);
    assert_int_equal(count_occurrences(read_unique_file("a/plots/*-gain-*.svg"), axes), 9);
}

TEST(seed_is_added_to_the_same_experiment_only) {
    write_mnist_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out expected --set seeds=3");
    RUN_EXPECT_SUCCESS("run config.json --out a --set seeds=[1,3]");
    RUN_EXPECT_SUCCESS("run config.json --out a --seed 2");
    assert_string_equal(read_text("a/results.csv"), read_text("expected/results.csv"));
    RUN_EXPECT_SUCCESS("run config.json --out a --seed 3");
    assert_string_equal(read_text("a/results.csv"), read_text("expected/results.csv"));
    assert_false(file_exists("a/earlier"));
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("run config.json --out a --seed 4 --set learner.c=1").output,
                    "one seed");
    assert_string_equal(read_unique_file("a/earlier/*/results.csv"),
                        read_text("expected/results.csv"));
}

TEST(concurrent_seeds_end_in_one_report) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    pid_t first = start_program(ALBA_PROGRAM, "run config.json --out a --seed 1");
    RUN_EXPECT_SUCCESS("run config.json --out a --seed 2");
    assert_int_equal(wait_for_program(first).exit_status, 0);
    assert_string_equal(read_text("a/results.csv"), results);
}

TEST(rerun_recomputes_only_its_strategy) {
    write_mnist_experiment(RESNET_CONFIG);
    RUN_EXPECT_SUCCESS("%s", SMALL_RESNET_RUN);
    char *results = read_text("a/results.csv");
    int selection_count = count_matching_paths("a/store/choice-*");
    const char *log = RUN_EXPECT_SUCCESS("%s --rerun typiclust", SMALL_RESNET_RUN).error_output;
    assert_int_equal(count_occurrences(log, "training ResNet-18"), 1);
    assert_null(strstr(log, ": random"));
    assert_int_equal(count_matching_paths("a/store/choice-*"), selection_count + 1);
    assert_string_equal(read_text("a/results.csv"), results);
    assert_string_equal(read_unique_file("a/earlier/*/results.csv"), results);
    RUN_EXPECT_SUCCESS("%s --rerun typiclust --jobs 2", SMALL_RESNET_RUN);
    assert_int_equal(count_matching_paths("a/store/choice-*"), selection_count + 2);
    assert_null(strstr(RUN_EXPECT_SUCCESS("%s", SMALL_RESNET_RUN).error_output, "training"));
}

TEST(rerun_that_is_refused_or_dry_discards_nothing) {
    run_baseline_experiment(LINEAR_CONFIG);
    const char *command = "run config.json --out baseline --rerun";
    RUN_EXPECT_USAGE_ERROR("the nearest is \"margin\"", "%s margn", command);
    RUN_EXPECT_USAGE_ERROR("each shard", "%s margin --shard 0/2", command);
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("%s margin --dry-run --json", command).output,
                    "\"cells\":8,\"cells_done\":4,");
    assert_int_equal(count_matching_paths("baseline/store/cell-*"), 8);
    assert_true(file_exists("baseline/results.csv"));
}

TEST(report_of_several_embeddings_plots_gains_over_pixels_and_a_removal_panel_for_each) {
    write_mnist_experiment("{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": "
                           "[\"pixels\", \"gradients\"],"
                           " \"seeds\": 2, \"strategies\": [\"random\", \"typiclust\"]}");
    RUN_EXPECT_SUCCESS("run config.json --out query --set budgets={\"initial\":6,\"query\":5}");
    const char *plot = read_text(find_unique_path("query/plots/*relative-to-pixels.svg"));
    EXPECT_CONTAINS(plot, "typiclust (gradients)");
    assert_null(strstr(plot, "random"));
    RUN_EXPECT_SUCCESS(
        "run config.json --out removal --set kind=removal --set budgets={\"initial\":30}");
    assert_int_equal(count_matching_paths("removal/plots/*removal-curves--[pg]*.svg"), 2);
    plot = read_text(find_unique_path("removal/plots/*removal-curves--gradients*.svg"));
    EXPECT_CONTAINS(plot, "typiclust (gradients)");
    assert_null(strstr(plot, "pixels"));
}

RUN_CASES(CASE(report_of_several_embeddings_plots_gains_over_pixels_and_a_removal_panel_for_each),
          CASE(grid_point_has_the_results_of_a_separate_run),
          CASE(grid_gives_equal_results_when_sharded_resumed_or_run_from_its_saved_config),
          CASE(grid_trains_shared_networks_once_also_in_parallel),
          CASE(grid_over_the_learner_shares_selections_that_ignore_it),
          CASE(dry_run_counts_shared_work_once_and_needs_no_standard_dataset),
          CASE(grid_sweeps_whole_objects_defaults_budgets_and_the_dataset),
          CASE(invalid_grid_fails_before_any_work),
          CASE(merged_report_unites_strategies_and_seeds_of_equal_settings),
          CASE(merged_report_names_only_the_options_that_differ),
          CASE(merged_report_separates_runs_on_different_images),
          CASE(baseline_is_chosen_by_the_config_or_the_flag),
          CASE(mixtures_are_plotted_in_one_figure), CASE(seed_is_added_to_the_same_experiment_only),
          CASE(concurrent_seeds_end_in_one_report), CASE(rerun_recomputes_only_its_strategy),
          CASE(rerun_that_is_refused_or_dry_discards_nothing))
