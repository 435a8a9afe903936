#include "nn/ops/batch_norm_1d.h"

#include <assert.h>
#include <math.h>
#include <string.h>

constexpr int MAX_COLUMN_COUNT = 2048;
constexpr float EPSILON = 1e-5F;

BatchNorm1d batch_norm_1d_init(AllocationList *allocations, int max_row_count, int column_count) {
    assert(column_count <= MAX_COLUMN_COUNT);
    size_t value_count = (size_t)max_row_count * column_count;
    return (BatchNorm1d){
        .column_count = column_count,
        .outputs = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, value_count),
        .inverse_stddev = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, column_count),
    };
}

// Centers each column of `values`, and writes the column means of values * factors.
// `factors` may be `values` itself.
static void center_columns(float *values, const float *factors, size_t row_count,
                           size_t column_count, float *product_means) {
    float means[MAX_COLUMN_COUNT] = {};
    float row_weight = 1.F / (float)row_count;
    memset(product_means, 0, column_count * sizeof *product_means);
    for (size_t offset = 0; offset < row_count * column_count; offset += column_count) {
#pragma omp simd
        for (size_t j = 0; j < column_count; j++) {
            means[j] += row_weight * values[offset + j];
        }
    }
    for (size_t offset = 0; offset < row_count * column_count; offset += column_count) {
#pragma omp simd
        for (size_t j = 0; j < column_count; j++) {
            values[offset + j] -= means[j];
            product_means[j] += row_weight * values[offset + j] * factors[offset + j];
        }
    }
}

void batch_norm_1d_forward(BatchNorm1d norm, float *values, int row_count) {
    size_t column_count = norm.column_count;
    float variances[MAX_COLUMN_COUNT];
    center_columns(values, values, row_count, column_count, variances);
    for (size_t j = 0; j < column_count; j++) {
        norm.inverse_stddev[j] = 1 / sqrtf(variances[j] + EPSILON);
    }
    for (size_t offset = 0; offset < row_count * column_count; offset += column_count) {
#pragma omp simd
        for (size_t j = 0; j < column_count; j++) {
            float output = values[offset + j] * norm.inverse_stddev[j];
            values[offset + j] = output;
            norm.outputs[offset + j] = output;
        }
    }
}

// With g the gradient of the output z: (g - mean(g) - z * mean(g * z)) / stddev.
void batch_norm_1d_backward(BatchNorm1d norm, float *gradients, int row_count) {
    size_t column_count = norm.column_count;
    float product_means[MAX_COLUMN_COUNT];
    center_columns(gradients, norm.outputs, row_count, column_count, product_means);
    for (size_t offset = 0; offset < row_count * column_count; offset += column_count) {
#pragma omp simd
        for (size_t j = 0; j < column_count; j++) {
            gradients[offset + j] =
                (gradients[offset + j] - product_means[j] * norm.outputs[offset + j]) *
                norm.inverse_stddev[j];
        }
    }
}
