// The content of a report, and its handling of existing files.
#include <stdio.h>

#include "tests/cli/run_helpers.h"

TEST(strategy_labels_are_escaped_in_every_format) {
    run_baseline_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out out --set "
                       "strategies=[\"random\",{\"name\":\"margin\",\"label\":\"=<b>&_%%\"}]");
    assert_null(strstr(read_text("out/report.html"), "<b>&_"));
    EXPECT_CONTAINS(read_text("out/report.html"), "=&lt;b&gt;&amp;_%");
    EXPECT_CONTAINS(read_text("out/tables.md"), "=\\<b\\>\\&\\_%");
    EXPECT_CONTAINS(read_text("out/tables.tex"), "=\\textless{}b\\textgreater{}\\&\\_\\%");
    EXPECT_CONTAINS(read_text("out/results.csv"), "mnist,'=<b>&_%,");
}

TEST(report_archives_files_that_it_cannot_reproduce) {
    write_text("baseline/tables.md", "mine");
    write_text("baseline/plots/01-mine.svg", "<svg>mine</svg>");
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    assert_true(file_exists("baseline/plots/01-mine.svg"));
    assert_string_equal(read_unique_file("baseline/earlier/*/tables.md"), "mine");
    assert_int_equal(remove(find_first_path("baseline/store/cell-*")), 0);
    RUN_EXPECT_SUCCESS("report baseline");
    assert_string_equal(read_unique_file("baseline/earlier/*/results.csv"), results);
    RUN_EXPECT_SUCCESS("run config.json --out baseline --set learner.c=1 --shard 0/2");
    assert_false(file_exists("baseline/report.html"));
    assert_string_equal(read_unique_file("baseline/plots/*"), "<svg>mine</svg>");
}

TEST(plots_are_written_as_pdf_and_png_for_any_label) {
    write_mnist_experiment(LINEAR_CONFIG);
    // U+FFFF is valid in JSON, and neither in XML nor in cairo.
    RUN_EXPECT_SUCCESS("run config.json --out a --set strategies=[\"random\","
                       "{\"name\":\"margin\",\"label\":\"a\\uffff\"}]");
    int plot_count = count_matching_paths("a/plots/*.svg");
    assert_int_equal(count_matching_paths("a/plots/*.pdf"), plot_count);
    assert_int_equal(count_matching_paths("a/plots/*.png"), plot_count);
    assert_true(string_starts_with(read_unique_file("a/plots/01-*.pdf"), "%PDF-"));
    assert_true(string_starts_with(read_unique_file("a/plots/01-*.png"), "\x89PNG"));
    EXPECT_CONTAINS(read_unique_file("a/plots/01-*.svg"), ">a\ufffd</text>");
}

TEST(selection_study_plots_regimes_and_tests_no_model) {
    write_mnist_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --set strategies=misal");
    char *picks = read_text("a/picks.jsonl");
    EXPECT_CONTAINS(read_unique_file("a/plots/*regimes*.svg"), ">low</text>");
    const char *output =
        RUN_EXPECT_SUCCESS(
            "run config.json --out a --set strategies=misal --set kind=selection --json")
            .output;
    const Json *rows = json_get(track_json(json_parse_trusted(output)), "results");
    assert_int_equal(json_get_length(rows), 5);
    JSON_EACH (row, rows) {
        assert_false(json_is_number(json_get(row, "accuracy")));
    }
    assert_string_equal(read_text("a/picks.jsonl"), picks);
}

TEST(stale_plots_are_removed_unless_edited) {
    run_baseline_experiment(LINEAR_CONFIG);
    write_text(find_unique_path("baseline/plots/*-gain-*.pdf"), "edited");
    RUN_EXPECT_SUCCESS("run config.json --out baseline --set strategies=margin");
    assert_string_equal(read_unique_file("baseline/plots/*-gain-*"), "edited");
}

TEST(archive_holds_foreign_files_and_the_previous_config) {
    write_text("baseline/plan.json", "my plan");
    run_baseline_experiment(LINEAR_CONFIG);
    assert_string_equal(read_unique_file("baseline/earlier/*/plan.json"), "my plan");
    char *config = read_text("baseline/config.json");
    write_text("baseline/config.json", RESNET_CONFIG);
    RUN_EXPECT_SUCCESS("run baseline/config.json --out baseline --set strategies=random");
    assert_string_equal(read_unique_file("baseline/earlier/*/config.json"), config);
    write_text("theory/tables.tex", "mine");
    RUN_EXPECT_SUCCESS("theory --out theory");
    assert_string_equal(read_unique_file("theory/earlier/*/tables.tex"), "mine");
}

TEST(every_table_format_lists_deviations_and_fallbacks) {
    run_baseline_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS(
        "run config.json --out baseline --set "
        "strategies=[\"margin\",{\"name\":\"typiclust\",\"neighbours\":3},\"misal\"] "
        "--set "
        "published={\"source\":\"S\",\"protocol\":{\"seeds\":2,\"learner.epochs\":50,"
        "\"dataset.size\":null},"
        "\"figures\":{\"mnist\":{\"20+5\":{\"margin\":1}}}}");
    static const char *const files[] = {"baseline/tables.csv", "baseline/tables.md",
                                        "baseline/tables.tex", "baseline/report.html"};
    for (int i = 0; i < COUNT_OF(files); i++) {
        const char *text = read_text(files[i]);
        assert_int_equal(count_occurrences(text, "Departure:"), 3);
        EXPECT_CONTAINS(text, "s test is ");
        EXPECT_CONTAINS(text, "learner.epochs is not set here and 50 in the paper");
        EXPECT_CONTAINS(text, "neighbours is 3 here and 20 in the paper");
        EXPECT_CONTAINS(text, "for want of a model: margin 2.");
    }
}

// Returns the random strategy's area under the curve, and sets its accuracy after the query of each
// budget. All are percentages.
static double run_and_read_area(const char *budgets, double accuracies[3]) {
    Json *summary = track_json(json_parse_trusted(
        RUN_EXPECT_SUCCESS(
            "run config.json --out a --seed 1 --json --set strategies=random --set budgets=%s",
            budgets)
            .output));
    JSON_EACH (row, json_get(summary, "results")) {
        if (json_get_int(row, "round") == 1) {
            *accuracies++ = 100 * json_get_double(row, "accuracy");
        }
    }
    const char *table = strstr(read_text("a/tables.csv"), "area under the curve");
    assert_non_null(table);
    return strtod(strstr(table, "random,") + strlen("random,"), nullptr);
}

TEST(area_under_curve_averages_budgets_of_equal_size) {
    write_mnist_experiment(LINEAR_CONFIG);
    double accuracies[3] = {};
    double area = run_and_read_area(
        "[{\"initial\":2,\"query\":8},{\"initial\":8,\"query\":2},{\"initial\":30,\"query\":9}]",
        accuracies);
    assert_true(fabs(accuracies[0] - accuracies[1]) > 1);
    EXPECT_NEAR(area, (accuracies[0] + accuracies[1]) / 4 + accuracies[2] / 2, 0.051);
}

TEST(partial_report_marks_every_table) {
    write_mnist_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --shard 0/2");
    RUN_EXPECT_SUCCESS("report a");
    const char *tables = read_text("a/tables.md");
    assert_int_equal(count_occurrences(tables, "Partial: 4 of 8 cells"),
                     count_occurrences(tables, "### "));
}

RUN_CASES(CASE(strategy_labels_are_escaped_in_every_format),
          CASE(report_archives_files_that_it_cannot_reproduce),
          CASE(plots_are_written_as_pdf_and_png_for_any_label),
          CASE(selection_study_plots_regimes_and_tests_no_model),
          CASE(stale_plots_are_removed_unless_edited),
          CASE(archive_holds_foreign_files_and_the_previous_config),
          CASE(every_table_format_lists_deviations_and_fallbacks),
          CASE(area_under_curve_averages_budgets_of_equal_size),
          CASE(partial_report_marks_every_table))
