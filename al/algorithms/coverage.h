// The objective that herding and covering share. With a kernel k, and the coverage c(n) as the
// maximum of k(l, n) over the centers l, adding the center x raises it by
//
//     gain(x) = sum over n of weight(n) * max(0, k(x, n) - c(n)).
#pragma once

#include <math.h>

// Of a squared distance d: exp(-gamma * d) or, if `gamma` is 0, whether d < squared_radius.
typedef struct {
    float gamma;
    float squared_radius;
} CoverageKernel;

static inline float coverage_kernel_evaluate(CoverageKernel kernel, float squared_distance) {
    if (kernel.gamma > 0) {
        return expf(-squared_distance * kernel.gamma);
    }
    return squared_distance < kernel.squared_radius ? 1 : 0;
}

// The squared distance below which the kernel exceeds `coverage`; -INFINITY if there is none.
float coverage_kernel_get_threshold(CoverageKernel kernel, float coverage);

// A candidate's support is the points whose coverage it would raise.
typedef struct {
    int point_index;
    float kernel_value;
} SupportEntry;

// Returns the gain. Drops the entries whose point's coverage has reached their kernel value.
double support_update_gain(SupportEntry *support, int *support_size, const float *weights,
                           const float *coverages);

// A candidate's score is prior_scale * priors[row] + gain_scale * gain. The scales are not
// negative.
typedef struct {
    const double *priors; // nullptr for none
    double prior_scale;
    double gain_scale;
} CandidateScore;

constexpr CandidateScore SCORE_BY_GAIN = {.gain_scale = 1};

static inline double candidate_score_evaluate(CandidateScore score, int row_index, double gain) {
    double prior = score.priors ? score.priors[row_index] : 0;
    return score.prior_scale * prior + score.gain_scale * gain;
}
