#include "al/algorithms/theory.h"
#include "tests/support/support.h"

constexpr double QUERY_SIZE = 10;

static double search_best_fraction(MixtureModel model, double budget) {
    constexpr int step_count = 20000;
    double best_fraction = 0;
    for (int i = 0; i <= step_count; i++) {
        double fraction = (double)i / step_count;
        if (mixture_compute_error(model, budget, fraction) <
            mixture_compute_error(model, budget, best_fraction)) {
            best_fraction = fraction;
        }
    }
    return best_fraction;
}

// The fraction of easy labels after random labels and a query with `easy_count` easy ones.
static double compute_fraction_after_query(MixtureModel model, double budget, double easy_count) {
    return (model.p * (budget - QUERY_SIZE) + easy_count) / budget;
}

static void expect_model_matches_search(MixtureModel model) {
    MixtureTransitions transitions = mixture_compute_transitions(model, QUERY_SIZE);
    assert_true(transitions.low < transitions.equivalent);
    assert_true(transitions.equivalent < transitions.high);
    EXPECT_NEAR(search_best_fraction(model, transitions.equivalent), model.p, 1e-4);
    EXPECT_NEAR(search_best_fraction(model, transitions.low),
                compute_fraction_after_query(model, transitions.low, QUERY_SIZE), 1e-4);
    EXPECT_NEAR(search_best_fraction(model, transitions.high),
                compute_fraction_after_query(model, transitions.high, 0), 1e-4);

    for (int budget = 12; budget < 4000; budget *= 2) {
        EXPECT_NEAR(mixture_compute_best_fraction(model, budget),
                    search_best_fraction(model, budget), 1e-4);
        double easy_count = model.p * QUERY_SIZE;
        if (budget < transitions.low) {
            easy_count = QUERY_SIZE;
        } else if (budget > transitions.high) {
            easy_count = 0;
        }
        EXPECT_NEAR(mixture_compute_achievable_fraction(model, budget, QUERY_SIZE),
                    compute_fraction_after_query(model, budget, easy_count), 1e-9);
    }
    double middle_budget = (transitions.low + transitions.equivalent) / 2;
    EXPECT_NEAR(mixture_compute_achievable_fraction(model, middle_budget, QUERY_SIZE), model.p,
                1e-12);
}

TEST(mixture_model_matches_a_grid_search) {
    static const MixtureModel models[] = {{.p = 0.8, .alpha = 0.2, .rate = 0.01, .exponent = 0},
                                          {.p = 0.6, .alpha = 0.9, .rate = 0.002, .exponent = 0},
                                          {.p = 0.8, .alpha = 0.2, .rate = 0.01, .exponent = 1},
                                          {.p = 0.5, .alpha = 0.3, .rate = 0.05, .exponent = 0.4}};
    for (int i = 0; i < COUNT_OF(models); i++) {
        expect_model_matches_search(models[i]);
    }
}

RUN_CASES(CASE(mixture_model_matches_a_grid_search))
