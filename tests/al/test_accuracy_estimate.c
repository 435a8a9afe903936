#include "al/algorithms/accuracy_estimate.h"
#include "tests/support/support.h"

constexpr int POPULATION_COUNT = 2000;
constexpr int SAMPLE_COUNT = 100;
constexpr int TRIAL_COUNT = 1000;

typedef struct {
    double coverage;
    double bias;
    double relative_width; // against the interval of the counts
} IntervalQuality;

// A prediction is correct with probability confidence ^ `exponent`, or 0.7 if that is 0.
static IntervalQuality simulate_samples(double exponent) {
    Rng rng = rng_create(1);
    double *confidences = ALLOCATE(double, POPULATION_COUNT);
    bool *is_correct = ALLOCATE(bool, POPULATION_COUNT);
    double accuracy = 0;
    for (int i = 0; i < POPULATION_COUNT; i++) {
        confidences[i] = rng_next_uniform(&rng);
        is_correct[i] =
            rng_next_uniform(&rng) < (exponent > 0 ? pow(confidences[i], exponent) : 0.7);
        accuracy += (double)is_correct[i] / POPULATION_COUNT;
    }
    IntervalQuality quality = {};
    int *order = ALLOCATE(int, POPULATION_COUNT);
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        rng_fill_permutation(&rng, order, POPULATION_COUNT);
        PredictionOutcome *outcomes = ALLOCATE(PredictionOutcome, POPULATION_COUNT);
        int correct_count = 0;
        for (int i = 0; i < SAMPLE_COUNT; i++) {
            outcomes[order[i]] = is_correct[order[i]] ? OUTCOME_CORRECT : OUTCOME_INCORRECT;
            correct_count += is_correct[order[i]];
        }
        AccuracyEstimate plain = accuracy_estimate_from_counts(correct_count, SAMPLE_COUNT);
        AccuracyEstimate estimate =
            accuracy_estimate_from_strata(confidences, outcomes, POPULATION_COUNT);
        bool is_covered = estimate.lower_bound <= accuracy && accuracy <= estimate.upper_bound;
        quality.coverage += (double)is_covered / TRIAL_COUNT;
        quality.bias += (estimate.accuracy - accuracy) / TRIAL_COUNT;
        quality.relative_width += (estimate.upper_bound - estimate.lower_bound) /
                                  (plain.upper_bound - plain.lower_bound) / TRIAL_COUNT;
    }
    return quality;
}

TEST(counts_give_wilsons_interval) {
    // scipy.stats.binomtest(81, 263).proportion_ci(method="wilson")
    AccuracyEstimate estimate = accuracy_estimate_from_counts(81, 263);
    EXPECT_NEAR(estimate.lower_bound, 0.2553, 1e-4);
    EXPECT_NEAR(estimate.upper_bound, 0.3662, 1e-4);
    EXPECT_NEAR(accuracy_estimate_from_counts(0, 20).upper_bound, 0.1611, 1e-4);
    assert_true(accuracy_estimate_from_counts(20, 20).upper_bound == 1);
    assert_true(isnan(accuracy_estimate_from_counts(0, 0).accuracy));
}

TEST(strata_with_informative_confidence_narrow_the_interval) {
    IntervalQuality quality = simulate_samples(1);
    EXPECT_NEAR(quality.coverage, 0.95, 0.02);
    EXPECT_NEAR(quality.bias, 0, 0.005);
    EXPECT(quality.relative_width < 0.88, "the relative width is %g", quality.relative_width);
}

TEST(strata_with_rare_errors_or_useless_confidence_keep_the_coverage) {
    static const double exponents[] = {0.02, 0};
    for (int i = 0; i < COUNT_OF(exponents); i++) {
        IntervalQuality quality = simulate_samples(exponents[i]);
        EXPECT(quality.coverage > 0.93, "the coverage is %g", quality.coverage);
        EXPECT(quality.relative_width < 1.05, "the relative width is %g", quality.relative_width);
    }
}

RUN_CASES(CASE(counts_give_wilsons_interval),
          CASE(strata_with_informative_confidence_narrow_the_interval),
          CASE(strata_with_rare_errors_or_useless_confidence_keep_the_coverage))
