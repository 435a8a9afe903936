// Accuracy from a uniform random sample, with a 95% confidence interval.
#pragma once

typedef struct {
    double accuracy;
    double lower_bound;
    double upper_bound;
    int sample_count; // if it is 0, `accuracy` is NaN and the bounds are 0 and 1
} AccuracyEstimate;

typedef enum : char {
    OUTCOME_NOT_SAMPLED,
    OUTCOME_INCORRECT,
    OUTCOME_CORRECT
} PredictionOutcome;

// Wilson's score interval. `correct_count` may be fractional.
AccuracyEstimate accuracy_estimate_from_counts(double correct_count, int sample_count);

// Post-stratifies on the model's confidence, which is known for the whole population. Errors
// concentrate at low confidence, so the interval is usually narrower than that of the counts. The
// confidences need not be calibrated.
AccuracyEstimate accuracy_estimate_from_strata(const double *confidences,
                                               const PredictionOutcome *outcomes,
                                               int population_count);
