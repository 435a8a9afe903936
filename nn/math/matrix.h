// Dense f32 matrices, and their multiplication with oneDNN.
#pragma once

#include <math.h>
#include <stddef.h>

// A borrowed row-major matrix.
typedef struct {
    const float *data;
    int row_count;
    int column_count;
} Matrix;

static inline const float *matrix_get_row(Matrix matrix, int row_index) {
    return matrix.data + (size_t)row_index * matrix.column_count;
}

static inline Matrix matrix_slice_rows(Matrix matrix, int first_row, int row_count) {
    return (Matrix){.data = matrix_get_row(matrix, first_row),
                    .row_count = row_count,
                    .column_count = matrix.column_count};
}

// The caller frees the results of these two.
float *matrix_gather_rows(Matrix matrix, const int *row_indices, int row_count);
float *matrix_compute_column_means(Matrix matrix);
// Scales each row to Euclidean norm 1; a zero row stays zero. `output` may be matrix.data.
void matrix_normalize_rows(Matrix matrix, float *output);
// The index of the first row that contains a NaN or an infinity, or -1.
int matrix_find_nonfinite_row(Matrix matrix);
// Ties go to the lowest index.
int vector_argmax(const float *values, int count);

// The denominator of a softmax, summed in both precisions, whose rounding differs.
typedef struct {
    float max_logit;
    float sum_f32;
    double sum_f64;
} ShiftedExponentials;

// Replaces each logit by exp((logit - max_logit) / temperature). It is inline so that the compiler
// removes an unused sum, and the division by a temperature of 1.
static inline ShiftedExponentials vector_exponentiate_shifted(float *logits, int count,
                                                              float temperature) {
    ShiftedExponentials result = {.max_logit = logits[vector_argmax(logits, count)]};
    for (int i = 0; i < count; i++) {
        logits[i] = expf((logits[i] - result.max_logit) / temperature);
        result.sum_f32 += logits[i];
        result.sum_f64 += logits[i];
    }
    return result;
}

// Replaces each row of logits by softmax(row / temperature).
void matrix_apply_softmax(float *logits, int row_count, int column_count, float temperature);

typedef enum : unsigned {
    MULTIPLY_AB = 0,
    MULTIPLY_AT_B = 1,      // transposes a
    MULTIPLY_A_BT = 2,      // transposes b
    MULTIPLY_ACCUMULATE = 4 // adds to the output
} MultiplyMode;

// output (+)= a * b. Inside a parallel region it runs on the calling thread alone.
void matrix_multiply(Matrix a, Matrix b, MultiplyMode mode, float *output);

typedef struct {
    char text[48];
} LibraryVersion;

// That of the loaded library, such as "oneDNN 2.6.3".
LibraryVersion onednn_get_version(void);
