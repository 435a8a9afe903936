#include "nn/math/statistics.h"

#include <math.h>

#include "core/base/memory.h"
#include "core/base/sort.h"

// The state of Welford's algorithm.
typedef struct {
    int count;
    double mean;
    double squared_deviation_sum;
} RunningMoments;

static void add_value(RunningMoments *moments, double value) {
    if (isnan(value)) {
        return;
    }
    double deviation = value - moments->mean;
    moments->count++;
    moments->mean += deviation / moments->count;
    moments->squared_deviation_sum += deviation * (value - moments->mean);
}

static MeanEstimate compute_estimate(RunningMoments moments) {
    int count = moments.count;
    return (MeanEstimate){
        .mean = count > 0 ? moments.mean : NAN,
        .standard_error =
            count > 1 ? sqrt(moments.squared_deviation_sum / (count - 1) / count) : NAN,
        .value_count = count,
    };
}

MeanEstimate estimate_mean(SampleView sample) {
    return estimate_mean_difference(sample, (SampleView){});
}

MeanEstimate estimate_mean_difference(SampleView a, SampleView b) {
    RunningMoments moments = {};
    for (int i = 0; i < a.value_count; i++) {
        add_value(&moments, a.values[i] - (b.values ? b.values[i] : 0));
    }
    return compute_estimate(moments);
}

// For integer degrees of freedom df, the distribution function is a finite series in the angle
// atan(t / sqrt(df)): Abramowitz and Stegun, 26.7.3 and 26.7.4.
double compute_t_test_p_value(MeanEstimate estimate) {
    if (estimate.value_count < 2) {
        return NAN;
    }
    int degrees_of_freedom = estimate.value_count - 1;
    bool is_odd = degrees_of_freedom % 2 == 1;
    double angle = atan2(fabs(estimate.mean), estimate.standard_error * sqrt(degrees_of_freedom));
    double term = is_odd ? cos(angle) : 1;
    double series = 0;
    for (int power = is_odd ? 1 : 0; power <= degrees_of_freedom - 2; power += 2) {
        series += term;
        term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
    }
    double central_probability =
        is_odd ? (angle + sin(angle) * series) * 2 / M_PI : sin(angle) * series;
    return fmax(1 - central_probability, 0);
}

void apply_holm_correction(double *p_values, int count) {
    // Sorts the p-values in ascending order, with the missing ones last.
    AUTO_FREE double *sort_keys = NEW(double, count);
    int test_count = 0;
    for (int i = 0; i < count; i++) {
        sort_keys[i] = isnan(p_values[i]) ? -INFINITY : -p_values[i];
        test_count += !isnan(p_values[i]);
    }
    AUTO_FREE int *order = argsort_descending(sort_keys, count);

    double running_max = 0;
    for (int rank = 0; rank < test_count; rank++) {
        double adjusted = fmin((test_count - rank) * p_values[order[rank]], 1);
        running_max = fmax(running_max, adjusted);
        p_values[order[rank]] = running_max;
    }
}
