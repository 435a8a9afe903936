#include "al/algorithms/uncertainty.h"

#include <math.h>

#include "nn/math/matrix.h"

double compute_top_probability(const float *probabilities, int class_count) {
    return probabilities[vector_argmax(probabilities, class_count)];
}

double compute_margin(const float *probabilities, int class_count) {
    int top_class = vector_argmax(probabilities, class_count);
    float second_probability = 0;
    for (int c = 0; c < class_count; c++) {
        if (c != top_class && probabilities[c] > second_probability) {
            second_probability = probabilities[c];
        }
    }
    return (double)probabilities[top_class] - second_probability;
}

double compute_entropy(const float *probabilities, int class_count) {
    double entropy = 0;
    for (int c = 0; c < class_count; c++) {
        if (probabilities[c] > 0) {
            entropy -= probabilities[c] * log((double)probabilities[c]);
        }
    }
    return entropy;
}

double dropout_samples_compute_entropy_of_mean(DropoutSamples samples) {
    double entropy = 0;
    for (int c = 0; c < samples.class_count; c++) {
        double mean = 0;
        for (int i = 0; i < samples.sample_count; i++) {
            mean += samples.probabilities[i * samples.stride + c];
        }
        mean /= samples.sample_count;
        if (mean > 0) {
            entropy -= mean * log(mean);
        }
    }
    return entropy;
}

double dropout_samples_compute_mean_entropy(DropoutSamples samples) {
    double sum = 0;
    for (int i = 0; i < samples.sample_count; i++) {
        sum += compute_entropy(samples.probabilities + i * samples.stride, samples.class_count);
    }
    return sum / samples.sample_count;
}
