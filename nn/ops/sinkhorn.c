// The assignments are diag(row_scales) * exp(scores / epsilon) * diag(column_scales). An iteration
// updates only the two vectors, so that first the columns and then the rows sum to 1.
#include "nn/ops/sinkhorn.h"

#include "nn/math/matrix.h"

// scales = 1 / (factors * kernel), where `mode` may transpose the kernel.
static void update_scales(Matrix factors, Matrix kernel, MultiplyMode mode, float *scales,
                          int scale_count) {
    matrix_multiply(factors, kernel, mode, scales);
    for (int i = 0; i < scale_count; i++) {
        scales[i] = 1 / scales[i];
    }
}

void sinkhorn_assign_rows(const SinkhornArgs *args, int output_row_count, float *assignments) {
    int row_count = args->row_count;
    int column_count = args->column_count;
#pragma omp parallel for
    for (int row = 0; row < row_count; row++) {
        float *scores = args->scores + (size_t)row * column_count;
        for (int column = 0; column < column_count; column++) {
            scores[column] = expf(scores[column] / args->epsilon);
        }
        args->row_scales[row] = 1;
    }
    Matrix kernel = {.data = args->scores, .row_count = row_count, .column_count = column_count};
    Matrix row_scales = {.data = args->row_scales, .row_count = 1, .column_count = row_count};
    Matrix column_scales = {
        .data = args->column_scales, .row_count = 1, .column_count = column_count};
    for (int iteration = 0; iteration < args->iteration_count; iteration++) {
        update_scales(row_scales, kernel, MULTIPLY_AB, args->column_scales, column_count);
        update_scales(column_scales, kernel, MULTIPLY_A_BT, args->row_scales, row_count);
    }
    for (int row = 0; row < output_row_count; row++) {
        const float *values = matrix_get_row(kernel, row);
        for (int column = 0; column < column_count; column++) {
            assignments[(size_t)row * column_count + column] =
                values[column] * args->column_scales[column] * args->row_scales[row];
        }
    }
}
