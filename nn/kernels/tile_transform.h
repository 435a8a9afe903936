// The two-dimensional transform M X Mᵀ of a tile X of vectors, in two stages: M X column by column,
// and then each entry of (M X) Mᵀ. M is a compile-time constant, so its zeros and ones cost
// nothing.
#pragma once

#include "nn/kernels/tile_writer.h"

typedef FloatVector VectorTile[MAX_TRANSFORM_SIZE][MAX_TRANSFORM_SIZE];

// M is `matrix`, or its transpose if `is_transposed`.
typedef const float (*Coefficients)[MAX_TRANSFORM_SIZE];

// The coefficients must be compile-time constants.
ALWAYS_INLINE FloatVector sum_terms(const float *coefficients, const FloatVector *values,
                                    int value_count) {
    FloatVector sum = vec_broadcast(-0.F); // the additive identity, which the compiler may remove
    // The terms with coefficient 1 come first, so that the sum starts without a multiplication.
    UNROLLED (is_scaled, 2) {
        UNROLLED (i, value_count) {
            if (coefficients[i] != 0 && (coefficients[i] != 1) == is_scaled) {
                sum += coefficients[i] * values[i];
            }
        }
    }
    return sum;
}

// The next two functions use the symmetry of interpolation points x and -x. They form partial sums
// that recur in other rows, and that the compiler therefore computes once.

// For a sum over the six points, of which 1 and 2, and 3 and 4, are opposite.
ALWAYS_INLINE FloatVector sum_point_pairs(const float *coefficients, const FloatVector *values) {
    const float pair_coefficients[] = {coefficients[0], coefficients[1], coefficients[3],
                                       coefficients[5]};
    const FloatVector pairs[] = {
        values[0],
        coefficients[1] == coefficients[2] ? values[1] + values[2] : values[1] - values[2],
        coefficients[3] == coefficients[4] ? values[3] + values[4] : values[3] - values[4],
        values[5],
    };
    return sum_terms(pair_coefficients, pairs, 4);
}

// For the value at one point. Opposite points differ only in the sign of the odd part.
ALWAYS_INLINE FloatVector sum_even_and_odd_parts(const float *coefficients,
                                                 const FloatVector *values, int value_count) {
    float factors[2] = {};
    UNROLLED (i, value_count) {
        if (factors[i % 2] == 0 || fabsf(coefficients[i]) == 1) {
            factors[i % 2] = coefficients[i];
        }
    }
    FloatVector parts[2];
    UNROLLED (parity, 2) {
        float part_coefficients[MAX_TRANSFORM_SIZE];
        UNROLLED (i, value_count) {
            part_coefficients[i] =
                i % 2 == parity && coefficients[i] != 0 ? coefficients[i] / factors[parity] : 0;
        }
        parts[parity] = sum_terms(part_coefficients, values, value_count);
    }
    return sum_terms(factors, parts, 2);
}

// Entry `row` of M * values.
ALWAYS_INLINE FloatVector multiply_matrix_row(Coefficients matrix, bool is_transposed, int row,
                                              const FloatVector *values, int value_count) {
    float coefficients[MAX_TRANSFORM_SIZE];
    UNROLLED (i, value_count) {
        coefficients[i] = is_transposed ? matrix[i][row] : matrix[row][i];
    }
    // The order of the sums is a part of the f32 and bf16 results.
    if (!KERNELS_INT16) {
        return sum_terms(coefficients, values, value_count);
    }
    if (value_count == MAX_TRANSFORM_SIZE && fabsf(coefficients[1]) == fabsf(coefficients[2]) &&
        fabsf(coefficients[3]) == fabsf(coefficients[4])) {
        return sum_point_pairs(coefficients, values);
    }
    return sum_even_and_odd_parts(coefficients, values, value_count);
}

// Stage 1: sets column `column` of `intermediate` to M * values. M is output_size x input_size.
ALWAYS_INLINE void transform_column(Coefficients matrix, bool is_transposed, int input_size,
                                    int output_size, const FloatVector *values, int column,
                                    VectorTile intermediate) {
    UNROLLED (i, output_size) {
        intermediate[i][column] = multiply_matrix_row(matrix, is_transposed, i, values, input_size);
    }
}

// Stage 2: entry (row, column) of intermediate * Mᵀ.
ALWAYS_INLINE FloatVector transform_entry(Coefficients matrix, bool is_transposed, int input_size,
                                          VectorTile intermediate, int row, int column) {
    return multiply_matrix_row(matrix, is_transposed, column, intermediate[row], input_size);
}

// Stage 2 of a forward transform: passes each point of the result to `writer`.
ALWAYS_INLINE void transform_rows_and_store(const ConvAlgorithm *algorithm, Coefficients matrix,
                                            bool is_transposed, int input_size,
                                            VectorTile intermediate, int channel,
                                            TileWriter *writer) {
    FloatVector energies[2] = {}; // independent, to hide FMA latency
    UNROLLED (i, algorithm->transform_size) {
        UNROLLED (j, algorithm->transform_size) {
            tile_writer_store(
                writer, channel, i * algorithm->transform_size + j,
                transform_entry(matrix, is_transposed, input_size, intermediate, i, j),
                &energies[j % 2]);
        }
    }
    tile_writer_add_energy(writer, energies[0] + energies[1]);
}

// Stage 1 of an inverse transform: loads each point as f32.
ALWAYS_INLINE void load_and_transform_columns(const ConvAlgorithm *algorithm, Coefficients matrix,
                                              bool is_transposed, int output_size,
                                              const char *source, ptrdiff_t point_stride,
                                              VectorTile intermediate) {
    UNROLLED (j, algorithm->transform_size) {
        FloatVector column[MAX_TRANSFORM_SIZE];
        UNROLLED (i, algorithm->transform_size) {
            column[i] = vec_load(source + (i * algorithm->transform_size + j) * point_stride);
        }
        transform_column(matrix, is_transposed, algorithm->transform_size, output_size, column, j,
                         intermediate);
    }
}
