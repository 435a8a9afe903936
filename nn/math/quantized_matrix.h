// A matrix of int16 rows, each with its own scale. On x86 their GEMM runs at twice the rate of f32.
// The error of a dot product is at most sqrt(column_count) / QUANTIZED_ROW_NORM times the product
// of the two rows' norms.
#pragma once

#include "nn/kernels/rows.h"

constexpr int MAX_QUANTIZED_COLUMN_COUNT = 1 << 18;

typedef struct {
    const RowKernels *kernels;
    int column_count;
    int pair_count;
    bool is_packed; // in panels, as a GEMM's B operand; otherwise row-major, as its A operand
    int16_t *values;
    float *scales;
    float *offsets; // initially zero; see QuantizedGemmArgs
} QuantizedMatrix;

QuantizedMatrix quantized_matrix_init(const RowKernels *kernels, int row_capacity, int column_count,
                                      bool is_packed);
void quantized_matrix_deinit(QuantizedMatrix *matrix);
// Stores row - center and returns its squared norm. `center` may be nullptr. The row's offset is
// unchanged. Threads may set different rows concurrently.
float quantized_matrix_set_row(QuantizedMatrix *matrix, int row_index, const float *row,
                               const float *center);
// Stores pair_count words that are already quantized, in a packed matrix.
void quantized_matrix_pack_row(QuantizedMatrix *matrix, int row_index, const void *values);
// In a packed matrix, `first_row` must be a multiple of the panel width.
QuantizedOperand quantized_matrix_slice_rows(const QuantizedMatrix *matrix, int first_row,
                                             int row_count);
