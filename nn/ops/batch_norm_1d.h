// Batch normalization of the columns of a small f32 matrix, with no weight, bias or running
// statistics. It centers the values before squaring them, in f32; batch_norm.h instead works from
// raw f64 moments, so the two round differently and are not interchangeable.
#pragma once

#include "core/base/memory.h"

// The forward pass saves both arrays for the backward pass.
typedef struct {
    int column_count;
    float *outputs;
    float *inverse_stddev;
} BatchNorm1d;

// `allocations` owns the arrays. `column_count` is at most 2,048.
BatchNorm1d batch_norm_1d_init(AllocationList *allocations, int max_row_count, int column_count);
// Both work in place.
void batch_norm_1d_forward(BatchNorm1d norm, float *values, int row_count);
void batch_norm_1d_backward(BatchNorm1d norm, float *gradients, int row_count);
