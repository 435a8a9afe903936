#include "nn/math/quantized_matrix.h"

#include <assert.h>
#include <string.h>

#include "core/base/memory.h"

QuantizedMatrix quantized_matrix_init(const RowKernels *kernels, int row_capacity, int column_count,
                                      bool is_packed) {
    assert(column_count <= MAX_QUANTIZED_COLUMN_COUNT);
    int pair_count = CEIL_DIV(column_count, 2);
    size_t row_count = is_packed ? ROUND_UP(row_capacity, kernels->panel_width) : row_capacity;
    size_t value_bytes = row_count * pair_count * 2 * sizeof(int16_t);
    QuantizedMatrix matrix = {
        .kernels = kernels,
        .column_count = column_count,
        .pair_count = pair_count,
        .is_packed = is_packed,
        .values = memory_allocate_aligned(value_bytes),
        .scales = NEW(float, row_count),
        .offsets = NEW(float, row_count),
    };
    if (is_packed) { // the GEMM also reads the unused rows of the last panel
        memset(matrix.values, 0, value_bytes);
    }
    return matrix;
}

void quantized_matrix_deinit(QuantizedMatrix *matrix) {
    free(matrix->values);
    free(matrix->scales);
    free(matrix->offsets);
}

float quantized_matrix_set_row(QuantizedMatrix *matrix, int row_index, const float *row,
                               const float *center) {
    const RowKernels *kernels = matrix->kernels;
    size_t row_length = 2 * (size_t)matrix->pair_count;
    float *scale = &matrix->scales[row_index];
    if (!matrix->is_packed) {
        return kernels->quantize_row(row, center, matrix->column_count,
                                     matrix->values + row_index * row_length, scale);
    }

    AUTO_FREE int16_t *values = memory_resize(nullptr, row_length, sizeof *values);
    float squared_norm = kernels->quantize_row(row, center, matrix->column_count, values, scale);
    quantized_matrix_pack_row(matrix, row_index, values);
    return squared_norm;
}

void quantized_matrix_pack_row(QuantizedMatrix *matrix, int row_index, const void *values) {
    size_t row_length = 2 * (size_t)matrix->pair_count;
    size_t panel_width = matrix->kernels->panel_width;
    size_t index_in_panel = row_index % panel_width;
    int16_t *panel = matrix->values + (row_index - index_in_panel) * row_length;
    for (size_t i = 0; i < row_length; i += 2) {
        memcpy(panel + i * panel_width + 2 * index_in_panel, (const int16_t *)values + i,
               2 * sizeof(int16_t));
    }
}

QuantizedOperand quantized_matrix_slice_rows(const QuantizedMatrix *matrix, int first_row,
                                             int row_count) {
    return (QuantizedOperand){
        .values = matrix->values + (size_t)first_row * 2 * matrix->pair_count,
        .scales = matrix->scales + first_row,
        .offsets = matrix->offsets + first_row,
        .row_count = row_count,
    };
}
