#include "experiments/report/sample_size.h"

#include <math.h>

// The standard normal quantiles of 1 - SIGNIFICANCE_LEVEL / 2 and of TARGET_POWER.
static constexpr double CRITICAL_Z = 1.959963984540054;
static constexpr double POWER_Z = 0.8416212335729143;
// Above this size, the normal approximation is too small by at most one pair.
static constexpr int MAX_EXACT_SIZE = 200;
// Smaller means are rounding errors of equal accuracies.
static constexpr double MIN_DIFFERENCE = 1e-12;

static double compute_critical_t(int sample_size) {
    constexpr int BISECTION_COUNT = 40;
    double low = CRITICAL_Z;
    double high = 13; // above the critical value for one degree of freedom
    for (int step = 0; step < BISECTION_COUNT; step++) {
        double t = (low + high) / 2;
        MeanEstimate estimate = {.mean = t, .standard_error = 1, .value_count = sample_size};
        if (compute_t_test_p_value(estimate) > SIGNIFICANCE_LEVEL) {
            low = t;
        } else {
            high = t;
        }
    }
    return high;
}

static double compute_normal_cdf(double z) {
    return erfc(-z / M_SQRT2) / 2;
}

// The statistic is (Z + d sqrt(n)) / s for an effect size d, where the ratio s of the sample's to
// the true standard deviation has a density proportional to s^(df - 1) exp(-df s^2 / 2). The
// midpoint rule integrates over s.
static double compute_power(double effect_size, int sample_size) {
    constexpr int INTERVAL_COUNT = 400;
    double degrees_of_freedom = sample_size - 1;
    double critical_t = compute_critical_t(sample_size);
    double noncentrality = effect_size * sqrt(sample_size);
    double max_ratio = 1 + 5 / sqrt(degrees_of_freedom);
    double power_sum = 0;
    double weight_sum = 0;
    for (int index = 0; index < INTERVAL_COUNT; index++) {
        double ratio = max_ratio * (index + 0.5) / INTERVAL_COUNT;
        double weight = exp((degrees_of_freedom - 1) * log(ratio) -
                            degrees_of_freedom * (ratio * ratio - 1) / 2);
        power_sum += weight * (compute_normal_cdf(noncentrality - critical_t * ratio) +
                               compute_normal_cdf(-noncentrality - critical_t * ratio));
        weight_sum += weight;
    }
    return power_sum / weight_sum;
}

double compute_required_sample_size(MeanEstimate difference) {
    if (difference.value_count < 2 || fabs(difference.mean) < MIN_DIFFERENCE) {
        return NAN;
    }
    double effect_size =
        fabs(difference.mean) / (difference.standard_error * sqrt(difference.value_count));
    // Guenther's approximation, from which the exact search starts.
    double size = pow((CRITICAL_Z + POWER_Z) / effect_size, 2) + CRITICAL_Z * CRITICAL_Z / 2;
    if (size > MAX_EXACT_SIZE) {
        return ceil(size);
    }
    int sample_size = (int)fmax(floor(size), 2);
    while (compute_power(effect_size, sample_size) < TARGET_POWER) {
        sample_size++;
    }
    return sample_size;
}
