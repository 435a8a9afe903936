#include "al/algorithms/coverage.h"

// exp(-x) underflows in f32 above this.
static constexpr float MAX_KERNEL_EXPONENT = 87;

float coverage_kernel_get_threshold(CoverageKernel kernel, float coverage) {
    if (coverage >= 1) {
        return -INFINITY;
    }
    if (kernel.gamma == 0) {
        return kernel.squared_radius;
    }
    return fminf(-logf(coverage), MAX_KERNEL_EXPONENT) / kernel.gamma;
}

double support_update_gain(SupportEntry *support, int *support_size, const float *weights,
                           const float *coverages) {
    double gain = 0;
    int entry_count = *support_size;
    int remaining_count = 0;
    for (int i = 0; i < entry_count; i++) {
        SupportEntry entry = support[i];
        float coverage = coverages[entry.point_index];
        if (entry.kernel_value > coverage) {
            gain += weights[entry.point_index] * ((double)entry.kernel_value - coverage);
            support[remaining_count++] = entry;
        }
    }
    *support_size = remaining_count;
    return gain;
}
