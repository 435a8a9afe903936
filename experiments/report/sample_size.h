// The power analysis of a paired t-test.
#pragma once

#include "nn/math/statistics.h"

constexpr double SIGNIFICANCE_LEVEL = 0.05;
constexpr double TARGET_POWER = 0.8;

// The smallest number of pairs, at least 2, at which the two-sided test has TARGET_POWER, if the
// true mean and standard deviation of the differences are those of `difference`. NaN if its mean is
// 0 or it has no standard error.
double compute_required_sample_size(MeanEstimate difference);
