// Kernels on rows of f32 values, and the int16 GEMM behind distances and transformers.
// Like those of kernels.h, each runs on one thread and is compiled for every instruction set.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/base/cpu.h"

// Each row is quantized to this Euclidean norm, so that no dot product overflows 32 bits.
constexpr int QUANTIZED_ROW_NORM = 32000;

// In int8, A is unsigned and has this zero point. B has 7 bits, because AVX2 saturates the sum of
// two products at 16 bits.
constexpr int INT8_ZERO_POINT = 128;
constexpr int MAX_INT8_INPUT = 127;
constexpr int MAX_INT8_WEIGHT = 63;

// Row i represents scales[i] times its int16 values. In int8, the word of a pair holds four values.
typedef struct {
    const int16_t *values;
    const float *scales;
    const float *offsets;
    int row_count;
} QuantizedOperand;

// c[i][j] = a.offsets[i] + b.offsets[j] + a.scales[i] * b.scales[j] * dot(a[i], b[j]).
typedef struct [[gnu::designated_init]] {
    QuantizedOperand a; // row-major
    QuantizedOperand b; // [panel][pair][row within the panel][2]; whole panels are computed
    int pair_count;     // int16 pairs per row
    float *c;
    ptrdiff_t c_row_stride;
    // Only in int8: for each row of `b`, -INT8_ZERO_POINT times the sum of its values.
    const int32_t *zero_point_terms;
} QuantizedGemmArgs;

// One row of a kernel herding pass. For each column j:
//     similarity = exp(-gamma * distances[j])
//     the row's gain  += weights[j] * max(similarity - coverages[j], 0)
//     column_gains[j] += row_weight * max(similarity - row_coverage, 0)
typedef struct [[gnu::designated_init]] {
    const float *distances;
    const float *weights;
    const float *coverages;
    int column_count;
    float gamma;
    float row_weight;
    float row_coverage;
    float *column_gains; // optional
} HerdingGainArgs;

// For step t, counted from 1.
typedef struct [[gnu::designated_init]] {
    float beta1;
    float beta2;
    float step_size;                // learning rate / (1 - beta1^t)
    float second_moment_correction; // 1 / (1 - beta2^t)
} AdamUpdateArgs;

typedef struct [[gnu::designated_init]] {
    int panel_width;

    // Quantizes row - center, padded with a zero to an even count, and returns its squared norm.
    // `center` may be nullptr.
    float (*quantize_row)(const float *row, const float *center, int count, int16_t *values,
                          float *scale);
    // Applies the transform of hadamard.h to `row`, through `scratch`, and writes integers of at
    // most `max_magnitude`, plus `zero_point`. `count` is a multiple of 64. Returns the scale.
    float (*quantize_row_to_int8)(const float *row, int count, int max_magnitude, int zero_point,
                                  float *scratch, uint8_t *values);
    void (*compute_quantized_gemm)(const QuantizedGemmArgs *args);

    float (*compute_squared_distance)(const float *a, const float *b, int count);
    float (*compute_dot_product)(const float *a, const float *b, int count);
    float (*find_min)(const float *values, int count);
    // Writes each i with values[i] < limits[i], or with values[i] < limit if `limits` is nullptr.
    // Returns the number of indices.
    int (*find_indices_below)(const float *values, int count, float limit, const float *limits,
                              int *indices);
    // Returns the row's gain.
    float (*compute_herding_gain)(const HerdingGainArgs *args);
    // sums[i] -= weight * values[i] * log(values[i]).
    void (*add_entropy_terms)(const float *values, int count, float weight, float *sums);

    // sums[i] += values[i].
    void (*add_values)(const float *values, int count, float *sums);
    void (*apply_adam_update)(const AdamUpdateArgs *args, const float *gradient, int count,
                              float *weights, float *first_moments, float *second_moments);

    // For the following four, `count` must be a multiple of 16.
    // output[i] = values[i] * (activations[i] > 0 ? 1 : negative_slope).
    void (*apply_leaky_relu_mask)(const float *values, const float *activations, int count,
                                  float negative_slope, float *output);
    void (*apply_layer_norm)(const float *input, const float *weight, const float *bias, int count,
                             float epsilon, float *output);
    void (*apply_gelu)(float *values, int count);
    // x * sigmoid(linear * x + cubic * x^3), for coefficients that are not negative.
    void (*apply_sigmoid_gate)(float *values, int count, float linear, float cubic);
    // Replaces each value by exp(value - maximum), and returns the sum of the results.
    float (*exponentiate_shifted)(float *values, int count);
} RowKernels;

const RowKernels *row_kernels_get_for_isa(Isa isa);

// The table for the current context's instruction set.
static inline const RowKernels *row_kernels_get_current(void) {
    return row_kernels_get_for_isa(cpu_get_isa());
}
