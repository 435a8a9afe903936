// Temperature scaling.
#pragma once

#include "nn/math/matrix.h"

// Writes softmax(log(probabilities) / temperature).
void apply_temperature(const float *probabilities, int class_count, double temperature,
                       float *scaled_probabilities);

// The first of 1.0, 1.1, ..., 19.9 that minimizes the expected calibration error over 15 equal
// bins.
double find_best_temperature(Matrix probabilities, const int *labels);
