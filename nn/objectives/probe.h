// A linear probe: softmax regression, solved to convergence by L-BFGS. It minimizes
// c * (sum of losses) + |weight|^2 / 2, with no penalty on the bias, as scikit-learn's
// LogisticRegression(C=c) does.
#pragma once

#include "nn/math/matrix.h"

// Writes a Linear's parameters to `head`: class_count x features.column_count weights, then the
// biases. A class with no example gets probability 0.
void probe_fit(Matrix features, const int *labels, int class_count, double c, float *head);
// The same, but it penalizes the distance of all parameters from `prior`, which has the layout of
// `head`. The biases are compared at the mean of `features`. With nullptr, this is probe_fit.
void probe_fit_with_prior(Matrix features, const int *labels, int class_count, double c,
                          const float *prior, float *head);
