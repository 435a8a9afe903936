#include "nn/math/matrix.h"

#include <string.h>

#include "core/base/memory.h"

// Smaller matrices are processed on one thread.
constexpr size_t MIN_PARALLEL_VALUE_COUNT = 1 << 16;
constexpr size_t MIN_PARALLEL_LOGIT_COUNT = 1 << 13;

float *matrix_gather_rows(Matrix matrix, const int *row_indices, int row_count) {
    size_t column_count = matrix.column_count;
    size_t row_bytes = column_count * sizeof(float);
    float *rows = memory_allocate_aligned(row_count * row_bytes);
#pragma omp parallel for if (row_count * column_count > MIN_PARALLEL_VALUE_COUNT)
    for (int i = 0; i < row_count; i++) {
        memcpy(rows + i * column_count, matrix_get_row(matrix, row_indices[i]), row_bytes);
    }
    return rows;
}

float *matrix_compute_column_means(Matrix matrix) {
    AUTO_FREE double *sums = NEW(double, matrix.column_count);
    for (int i = 0; i < matrix.row_count; i++) {
        const float *row = matrix_get_row(matrix, i);
        for (int j = 0; j < matrix.column_count; j++) {
            sums[j] += row[j];
        }
    }
    float *means = NEW(float, matrix.column_count);
    for (int j = 0; j < matrix.column_count; j++) {
        means[j] = (float)(sums[j] / matrix.row_count);
    }
    return means;
}

void matrix_normalize_rows(Matrix matrix, float *output) {
    int row_count = matrix.row_count;
    int column_count = matrix.column_count;
#pragma omp parallel for if ((size_t)row_count * column_count > MIN_PARALLEL_VALUE_COUNT)
    for (size_t i = 0; i < (size_t)row_count; i++) {
        const float *row = matrix.data + i * column_count;
        double squared_norm = 0;
#pragma omp simd reduction(+ : squared_norm)
        for (int j = 0; j < column_count; j++) {
            squared_norm += (double)row[j] * row[j];
        }
        double scale = squared_norm > 0 ? 1 / sqrt(squared_norm) : 0;
#pragma omp simd
        for (int j = 0; j < column_count; j++) {
            output[i * column_count + j] = (float)(row[j] * scale);
        }
    }
}

int matrix_find_nonfinite_row(Matrix matrix) {
    int first_index = matrix.row_count;
#pragma omp parallel for reduction(min : first_index)
    for (int i = 0; i < matrix.row_count; i++) {
        const float *row = matrix_get_row(matrix, i);
        float sum = 0; // 0 * x is NaN if and only if x is not finite
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < matrix.column_count; j++) {
            sum += 0 * row[j];
        }
        if (isnan(sum)) {
            first_index = MIN(first_index, i);
        }
    }
    return first_index < matrix.row_count ? first_index : -1;
}

int vector_argmax(const float *values, int count) {
    int max_index = 0;
    for (int i = 1; i < count; i++) {
        if (values[i] > values[max_index]) {
            max_index = i;
        }
    }
    return max_index;
}

void matrix_apply_softmax(float *logits, int row_count, int column_count, float temperature) {
#pragma omp parallel for if ((size_t)row_count * column_count > MIN_PARALLEL_LOGIT_COUNT)
    for (size_t i = 0; i < (size_t)row_count; i++) {
        float *row = logits + i * column_count;
        float sum = vector_exponentiate_shifted(row, column_count, temperature).sum_f32;
        for (int j = 0; j < column_count; j++) {
            row[j] /= sum;
        }
    }
}
