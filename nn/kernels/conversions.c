// Conversions to elements and to GEMM operands, and the statistics that int16 operands need.
#include <math.h>

#include "nn/kernels/operand.h"
#include "nn/kernels/variant.h"

#if KERNELS_BF16

// The words start at `even_row`, and overwrite each part of `odd_row` only after it has been read.
ALWAYS_INLINE void interleave_row_pair(char *even_row, const char *odd_row, int width,
                                       [[maybe_unused]] uint32_t fractions) {
    WordVector even_operands[MAX_INTERLEAVED_WIDTH / LANES];
    for (int j = 0; j < width; j += LANES) {
        even_operands[j / LANES] = bf16_load_zero_extended(even_row + j * sizeof(Element));
    }
    for (int j = 0; j < width; j += LANES) {
        WordVector words =
            even_operands[j / LANES] | bf16_load_zero_extended(odd_row + j * sizeof(Element)) << 16;
#if KERNELS_INT16
        if (fractions) {
            words = int16_multiply_by_fractions(words, (WordVector){} + fractions);
        }
#endif
        vec_store(even_row + WORD_BYTES * j, (FloatVector)words);
    }
}

void VARIANT_SYMBOL(interleave_rows)(void *matrix, int row_count, int width,
                                     ptrdiff_t row_stride_bytes, const TileScale *row_scales) {
    static const Element ZERO_ROW[MAX_INTERLEAVED_WIDTH] = {};
    for (int row = 0; row < row_count; row += 2) {
        char *even_row = (char *)matrix + row * row_stride_bytes;
        bool has_odd_row = row + 1 < row_count;
        uint32_t fractions = 0;
        if (KERNELS_INT16 && row_scales) {
            fractions = row_scales[row].fraction | (uint32_t)row_scales[row + has_odd_row].fraction
                                                       << 16;
        }
        interleave_row_pair(even_row,
                            has_odd_row ? even_row + row_stride_bytes : (const char *)ZERO_ROW,
                            width, fractions);
    }
}

#else

void VARIANT_SYMBOL(interleave_rows)(void *, int, int, ptrdiff_t, const TileScale *) {
}

#endif

void VARIANT_SYMBOL(convert_to_elements)(const float *values, size_t count, void *elements) {
    size_t tail_start = count - count % LANES;
    for (size_t i = 0; i < tail_start; i += LANES) {
        tensor_store(elements, i, vec_load(values + i));
    }
    FloatVector tail_values = {};
    memcpy(&tail_values, values + tail_start, (count - tail_start) * sizeof(float));
    Element tail_elements[LANES];
    element_store(tail_elements, tail_values);
    memcpy((Element *)elements + tail_start, tail_elements, (count - tail_start) * sizeof(Element));
}

#if KERNELS_INT16

void VARIANT_SYMBOL(convert_to_operands)(const float *values, size_t count, float unit,
                                         void *operands) {
    const float multiplier = 1 / unit;
    Element *destination = operands;
    size_t tail_start = count - count % (2 * LANES);
    for (size_t i = 0; i < tail_start; i += 2 * LANES) {
        int16_store_pair(destination + i, vec_load(values + i) * multiplier,
                         vec_load(values + i + LANES) * multiplier);
    }
    if (tail_start < count) {
        FloatVector tail_values[2] = {};
        memcpy(tail_values, values + tail_start, (count - tail_start) * sizeof(float));
        Element tail_operands[2 * LANES];
        int16_store_pair(tail_operands, tail_values[0] * multiplier, tail_values[1] * multiplier);
        memcpy(destination + tail_start, tail_operands, (count - tail_start) * sizeof(Element));
    }
}

#else

void VARIANT_SYMBOL(convert_to_operands)(const float *values, size_t count, float, void *operands) {
    if (KERNELS_BF16 || values != operands) {
        VARIANT_SYMBOL(convert_to_elements)(values, count, operands);
    }
}

#endif

// The bits of a magnitude are ordered as the values are, and those of NaN are the largest.
float VARIANT_SYMBOL(find_max_magnitude)(const float *values, size_t count) {
    int32_t max_bits = 0;
#pragma omp simd reduction(max : max_bits)
    for (size_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        bits &= INT32_MAX;
        max_bits = bits > max_bits ? bits : max_bits;
    }
    float max_magnitude;
    memcpy(&max_magnitude, &max_bits, sizeof max_magnitude);
    return max_magnitude;
}

void VARIANT_SYMBOL(compute_column_norms)(const float *filter_block, int row_count, float *norms) {
    constexpr int accumulator_count = 4 * FILTER_BLOCK_SIZE / LANES; // four rows, to hide latency
    FloatVector sums[accumulator_count] = {};
    int value_count = row_count * FILTER_BLOCK_SIZE;
    int i = 0;
    for (; i + accumulator_count * LANES <= value_count; i += accumulator_count * LANES) {
        UNROLLED (j, accumulator_count) {
            FloatVector values = vec_load(filter_block + i + j * LANES);
            sums[j] += values * values;
        }
    }
    float row_sums[4][FILTER_BLOCK_SIZE];
    memcpy(row_sums, sums, sizeof row_sums);
    for (; i < value_count; i++) {
        row_sums[0][i % FILTER_BLOCK_SIZE] += filter_block[i] * filter_block[i];
    }
#pragma omp simd
    for (int j = 0; j < FILTER_BLOCK_SIZE; j++) {
        norms[j] = sqrtf(row_sums[0][j] + row_sums[1][j] + row_sums[2][j] + row_sums[3][j]);
    }
}
