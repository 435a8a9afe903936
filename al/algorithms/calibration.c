#include "al/algorithms/calibration.h"

#include <math.h>

#include "core/base/exception.h"
#include "core/base/memory.h"

static constexpr int BIN_COUNT = 15;
static constexpr int TEMPERATURE_COUNT = 190;

void apply_temperature(const float *probabilities, int class_count, double temperature,
                       float *scaled_probabilities) {
    if (temperature == 1) {
        memcpy(scaled_probabilities, probabilities, class_count * sizeof(float));
        return;
    }
    float max_probability = probabilities[vector_argmax(probabilities, class_count)];
    float exponent = (float)(1 / temperature);
    float sum = 0;
    for (int c = 0; c < class_count; c++) {
        scaled_probabilities[c] = powf(probabilities[c] / max_probability, exponent);
        sum += scaled_probabilities[c];
    }
    for (int c = 0; c < class_count; c++) {
        scaled_probabilities[c] /= sum;
    }
}

static double compute_calibration_error(Matrix probabilities, const int *labels,
                                        double temperature) {
    int class_count = probabilities.column_count;
    AUTO_FREE float *scaled = NEW(float, class_count);
    double bin_errors[BIN_COUNT] = {}; // the sum of confidence - correctness
    for (int i = 0; i < probabilities.row_count; i++) {
        const float *row = matrix_get_row(probabilities, i);
        int predicted_label = vector_argmax(row, class_count);
        apply_temperature(row, class_count, temperature, scaled);
        double confidence = scaled[predicted_label];
        int bin = (int)fmin(fmax(ceil(confidence * BIN_COUNT) - 1, 0), BIN_COUNT - 1);
        bin_errors[bin] += confidence - (predicted_label == labels[i]);
    }
    double error_sum = 0;
    for (int bin = 0; bin < BIN_COUNT; bin++) {
        error_sum += fabs(bin_errors[bin]);
    }
    return error_sum / probabilities.row_count;
}

static double get_temperature(int index) {
    return (10 + index) / 10.0;
}

double find_best_temperature(Matrix probabilities, const int *labels) {
    double errors[TEMPERATURE_COUNT];
    Exception exception = {};
#pragma omp parallel for
    for (int i = 0; i < TEMPERATURE_COUNT; i++) {
        CATCH_EXCEPTION(&exception, errors[i] = compute_calibration_error(probabilities, labels,
                                                                          get_temperature(i)));
    }
    exception_rethrow(&exception);
    int best_index = 0;
    for (int i = 1; i < TEMPERATURE_COUNT; i++) {
        if (errors[i] < errors[best_index]) {
            best_index = i;
        }
    }
    return get_temperature(best_index);
}
