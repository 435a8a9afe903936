#include "nn/train/losses.h"

#include <math.h>

#include "core/base/cpu.h"
#include "nn/math/matrix.h"

// The loss is log(sum_j exp(logit_j)) - logit_label, and its gradient is softmax - one_hot(label).
static double compute_row_loss(float *logits, int class_count, int label, double gradient_scale) {
    float label_logit = logits[label];
    ShiftedExponentials exponentials = vector_exponentiate_shifted(logits, class_count, 1);
    double inverse_sum = 1 / exponentials.sum_f64;
    for (int j = 0; j < class_count; j++) {
        logits[j] = (float)((logits[j] * inverse_sum - (j == label)) * gradient_scale);
    }
    return ((double)exponentials.max_logit - label_logit) + log(exponentials.sum_f64);
}

// The same with a distribution in place of one_hot(label).
static double compute_soft_row_loss(float *logits, int class_count, const float *target,
                                    double gradient_scale) {
    double target_logit = 0;
    for (int j = 0; j < class_count; j++) {
        target_logit += (double)target[j] * logits[j];
    }
    ShiftedExponentials exponentials = vector_exponentiate_shifted(logits, class_count, 1);
    double inverse_sum = 1 / exponentials.sum_f64;
    for (int j = 0; j < class_count; j++) {
        logits[j] = (float)((logits[j] * inverse_sum - target[j]) * gradient_scale);
    }
    return (exponentials.max_logit - target_logit) + log(exponentials.sum_f64);
}

// Exactly one of `labels` and `targets` is nullptr.
static double compute_mean_loss(float *logits, const int *labels, const float *targets,
                                int row_count, int class_count) {
    // A fixed partition makes the order of summation independent of the thread count.
    constexpr int PARTITION_COUNT = 64;
    constexpr size_t MAX_SERIAL_LOGIT_COUNT = 4096;
    double gradient_scale = 1.0 / row_count;
    double partial_sums[PARTITION_COUNT] = {};
#pragma omp parallel for if ((size_t)row_count * class_count > MAX_SERIAL_LOGIT_COUNT)
    for (int partition = 0; partition < PARTITION_COUNT; partition++) {
        Range rows = range_get_partition(row_count, partition, PARTITION_COUNT);
        for (int i = rows.first; i < rows.end; i++) {
            size_t offset = (size_t)i * class_count;
            partial_sums[partition] +=
                labels ? compute_row_loss(logits + offset, class_count, labels[i], gradient_scale)
                       : compute_soft_row_loss(logits + offset, class_count, targets + offset,
                                               gradient_scale);
        }
    }
    double loss_sum = 0;
    for (int partition = 0; partition < PARTITION_COUNT; partition++) {
        loss_sum += partial_sums[partition];
    }
    return loss_sum / row_count;
}

double compute_cross_entropy(float *logits, const int *labels, int row_count, int class_count) {
    return compute_mean_loss(logits, labels, nullptr, row_count, class_count);
}

double compute_soft_cross_entropy(float *logits, const float *targets, int row_count,
                                  int class_count) {
    return compute_mean_loss(logits, nullptr, targets, row_count, class_count);
}
