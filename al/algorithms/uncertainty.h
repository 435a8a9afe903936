// Measures of the uncertainty of one point's predicted probabilities. Entropies are in nats.
#pragma once

#include <stddef.h>

double compute_top_probability(const float *probabilities, int class_count);
// The highest probability minus the second highest, which is 0 if `class_count` is 1.
double compute_margin(const float *probabilities, int class_count);
double compute_entropy(const float *probabilities, int class_count);

// One point's probabilities in several Monte Carlo dropout samples.
typedef struct {
    const float *probabilities;
    int sample_count;
    int class_count;
    size_t stride; // between samples, in floats
} DropoutSamples;

double dropout_samples_compute_entropy_of_mean(DropoutSamples samples);
double dropout_samples_compute_mean_entropy(DropoutSamples samples);
