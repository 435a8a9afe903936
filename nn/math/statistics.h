// Means, paired t-tests and multiple-comparison correction. In arguments and results alike, a NaN
// is a missing value.
#pragma once

typedef struct {
    const double *values;
    int value_count;
} SampleView;

typedef struct {
    double mean;
    double standard_error; // NaN if value_count < 2
    int value_count;       // excluding missing values
} MeanEstimate;

MeanEstimate estimate_mean(SampleView sample);
// The mean of a[i] - b[i], over the indices where both are present. A nullptr b.values means zeros.
MeanEstimate estimate_mean_difference(SampleView a, SampleView b);
// The two-sided p-value of Student's t-test of the hypothesis that the mean is 0.
double compute_t_test_p_value(MeanEstimate estimate);
// Holm's step-down correction, in place.
void apply_holm_correction(double *p_values, int count);
