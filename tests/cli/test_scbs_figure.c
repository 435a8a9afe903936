// The SCBS paper's Figure 5, in the report of a study of class balance.
#include "tests/cli/run_helpers.h"

static const char CONFIG[] = "{\"dataset\": [{\"name\": \"mnist\", \"label\": \"a\", \"size\": 40},"
                             " {\"name\": \"mnist\", \"label\": \"b\"}], \"learner\": "
                             "\"clusters\", \"embedding\": \"pixels\","
                             " \"clustering\": {\"memberships\": \"fuzzy\"}, \"seeds\": 1,"
                             " \"strategies\": [\"lscbs-entropy\", \"random\", \"border\"],"
                             " \"budgets\": {\"initial\": 0, \"query\": 1, \"rounds\": 3}}";

TEST(figure_draws_scbs_in_black_and_competitors_in_gray) {
    run_baseline_experiment(CONFIG);
    const char *svg = read_unique_file("baseline/plots/*-mean-accuracy.svg");
    // Each strategy has a curve and a legend entry.
    assert_int_equal(count_occurrences(svg, "stroke=\"#000000\" stroke-width=\"1.8\""), 2);
    assert_int_equal(count_occurrences(svg, "stroke=\"#999999\" stroke-width=\"1.8\""), 4);
}

TEST(figure_averages_the_data_sets) {
    run_baseline_experiment(CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out reversed --set dataset=[{\"name\":\"mnist\","
                       "\"label\":\"b\"},{\"name\":\"mnist\",\"label\":\"a\",\"size\":40}]");
    RUN_EXPECT_SUCCESS("run config.json --out single --set dataset=mnist");
    const char *svg = read_unique_file("baseline/plots/*-mean-accuracy.svg");
    assert_string_equal(read_unique_file("reversed/plots/*-mean-accuracy.svg"), svg);
    assert_string_not_equal(read_unique_file("single/plots/*-mean-accuracy.svg"), svg);
}

TEST(figure_without_an_scbs_variant_is_omitted) {
    write_mnist_experiment(CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out out --set strategies=border");
    assert_int_equal(count_matching_paths("out/plots/*-mean-accuracy.svg"), 0);
}

RUN_CASES(CASE(figure_draws_scbs_in_black_and_competitors_in_gray),
          CASE(figure_averages_the_data_sets), CASE(figure_without_an_scbs_variant_is_omitted))
