#include "nn/kernels/rows.h"

#include <math.h>

#include "nn/kernels/hadamard.h"
#include "nn/kernels/register_tile.h"
#include "nn/kernels/vector_math.h"

// The sum of (a[i] - b[i])² if `is_distance`, and of a[i] * b[i] otherwise.
ALWAYS_INLINE float sum_products(const float *a, const float *b, int count, bool is_distance) {
    constexpr int accumulator_count = 4; // independent, to hide FMA latency
    FloatVector sums[accumulator_count] = {{}};
    int i = 0;
    for (; i + accumulator_count * LANES <= count; i += accumulator_count * LANES) {
        UNROLLED (j, accumulator_count) {
            FloatVector x = vec_load(a + i + j * LANES);
            FloatVector y = vec_load(b + i + j * LANES);
            sums[j] += is_distance ? (x - y) * (x - y) : x * y;
        }
    }
    for (; i < count; i += LANES) {
        FloatVector x = vec_load_partial(a + i, count - i);
        FloatVector y = vec_load_partial(b + i, count - i);
        sums[0] += is_distance ? (x - y) * (x - y) : x * y;
    }
    return vec_reduce_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static float compute_squared_distance(const float *a, const float *b, int count) {
    return sum_products(a, b, count, true);
}

static float compute_dot_product(const float *a, const float *b, int count) {
    return sum_products(a, b, count, false);
}

ALWAYS_INLINE void round_to_int16(const float *row, const float *center, int count,
                                  float inverse_scale, int16_t *values) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float centered = row[i] - (center ? center[i] : 0);
        values[i] = (int16_t)(centered * inverse_scale + ROUNDING_BIAS - ROUNDING_BIAS);
    }
}

static float quantize_row(const float *row, const float *center, int count, int16_t *values,
                          float *scale) {
    constexpr float min_squared_norm = 1e-30F;
    float squared_norm = center ? compute_squared_distance(row, center, count)
                                : compute_dot_product(row, row, count);
    *scale = sqrtf(squared_norm) / QUANTIZED_ROW_NORM;
    if (!(squared_norm > min_squared_norm && squared_norm < INFINITY)) {
        memset(values, 0, count * sizeof *values); // a NaN propagates through `scale`
    } else if (center) {
        round_to_int16(row, center, count, 1 / *scale, values);
    } else {
        round_to_int16(row, nullptr, count, 1 / *scale, values);
    }
    if (count % 2) {
        values[count] = 0;
    }
    return squared_norm;
}

static float quantize_row_to_int8(const float *row, int count, int max_magnitude, int zero_point,
                                  float *scratch, uint8_t *values) {
    FloatVector maxima = {};
    FloatVector sums = {}; // only to propagate a NaN
    for (int i = 0; i < count; i += HADAMARD_SIZE) {
        FloatVector block[HADAMARD_VECTOR_COUNT];
        hadamard_transform_block(row + i, block);
        UNROLLED (j, HADAMARD_VECTOR_COUNT) {
            vec_store(scratch + i + j * LANES, block[j]);
            maxima = vec_max(maxima, (FloatVector)((IntVector)block[j] & INT32_MAX));
        }
        sums += block[0];
    }
    float unit =
        vec_reduce_max(maxima) / (float)max_magnitude + MIN_OPERAND_UNIT + 0 * vec_reduce_sum(sums);
    const float multiplier = 1 / unit;
    const float bias = ROUNDING_BIAS + (float)zero_point;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        union {
            float value;
            uint32_t bits;
        } biased = {.value = scratch[i] * multiplier + bias};
        values[i] = (uint8_t)biased.bits;
    }
    return unit / sqrtf(HADAMARD_SIZE);
}

// Each lane holds four values: unsigned in `a`, and signed in `b`. Adds their dot product to `sum`.
ALWAYS_INLINE IntVector multiply_add_quads(IntVector sum, IntVector a, IntVector b) {
#if defined(__AVX512VNNI__)
    return (IntVector)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
#elif defined(__AVX512F__)
    return vec_multiply_add_pairs(sum, (IntVector)_mm512_maddubs_epi16((__m512i)a, (__m512i)b),
                                  (IntVector){} + 0x10001);
#elif defined(__AVX2__) && LANES == 8
    return vec_multiply_add_pairs(sum, (IntVector)_mm256_maddubs_epi16((__m256i)a, (__m256i)b),
                                  (IntVector){} + 0x10001);
#else
    UNROLLED (i, 4) {
        sum += (a >> 8 * i & 0xff) * ((IntVector)((WordVector)b << (24 - 8 * i)) >> 24);
    }
    return sum;
#endif
}

// Computes row_count x PANEL_WIDTH values of C in registers. `row_count` is a constant.
ALWAYS_INLINE void run_quantized_microkernel(const QuantizedGemmArgs *args, int first_row,
                                             int first_column, int row_count, bool is_int8) {
    const ptrdiff_t row_stride = 2 * (ptrdiff_t)args->pair_count;
    const int16_t *a = args->a.values + first_row * row_stride;
    const int16_t *b = args->b.values + first_column * row_stride;
    IntVector sums[INT16_TILE_ROW_COUNT][TILE_VECTOR_COUNT] = {{{}}};
    const int16_t *a_end = a + row_stride;
    while (a < a_end) {
        IntVector b_operands[TILE_VECTOR_COUNT];
        UNROLLED (j, TILE_VECTOR_COUNT) {
            memcpy(&b_operands[j], b + 2 * j * LANES, sizeof(IntVector));
        }
        UNROLLED (i, row_count) {
            int32_t a_pair;
            memcpy(&a_pair, a + i * row_stride, sizeof a_pair);
            UNROLLED (j, TILE_VECTOR_COUNT) {
                IntVector a_operand = (IntVector){} + a_pair;
                sums[i][j] = is_int8 ? multiply_add_quads(sums[i][j], a_operand, b_operands[j])
                                     : vec_multiply_add_pairs(sums[i][j], a_operand, b_operands[j]);
            }
        }
        a += 2;
        b += 2 * PANEL_WIDTH;
    }
    UNROLLED (i, row_count) {
        UNROLLED (j, TILE_VECTOR_COUNT) {
            int column = first_column + j * LANES;
            if (is_int8) {
                sums[i][j] += (IntVector)vec_load(args->zero_point_terms + column);
            }
            FloatVector scaled = __builtin_convertvector(sums[i][j], FloatVector) *
                                 vec_load(args->b.scales + column) * args->a.scales[first_row + i];
            vec_store(args->c + (first_row + i) * args->c_row_stride + column,
                      scaled +
                          (vec_load(args->b.offsets + column) + args->a.offsets[first_row + i]));
        }
    }
}

ALWAYS_INLINE void run_quantized_gemm(const QuantizedGemmArgs *gemm_args, bool is_int8) {
    const QuantizedGemmArgs args = *gemm_args; // a copy, which stores cannot alias
    for (int column = 0; column < args.b.row_count; column += PANEL_WIDTH) {
        int row = 0;
        while (row < args.a.row_count) {
            int row_count = get_next_tile_row_count(args.a.row_count - row, INT16_TILE_ROW_COUNT);
            // Instantiates the microkernel once for each row count.
            UNROLLED (i, INT16_TILE_ROW_COUNT) {
                if (row_count == i + 1) {
                    run_quantized_microkernel(&args, row, column, i + 1, is_int8);
                }
            }
            row += row_count;
        }
    }
}

static void compute_quantized_gemm(const QuantizedGemmArgs *args) {
    if (args->zero_point_terms) {
        run_quantized_gemm(args, true);
    } else {
        run_quantized_gemm(args, false);
    }
}

// The maximum of sign * values[i].
ALWAYS_INLINE float find_signed_max(const float *values, int count, float sign) {
    FloatVector maxima = vec_broadcast(sign * values[0]);
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        maxima = vec_max(maxima, sign * vec_load(values + i));
    }
    for (; i < count; i++) {
        maxima = vec_max(maxima, vec_broadcast(sign * values[i]));
    }
    return vec_reduce_max(maxima);
}

static float find_min(const float *values, int count) {
    return -find_signed_max(values, count, -1);
}

static int find_indices_below(const float *values, int count, float limit, const float *limits,
                              int *indices) {
    int index_count = 0;
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        IntVector is_below =
            vec_load(values + i) < (limits ? vec_load(limits + i) : vec_broadcast(limit));
        for (unsigned bits = vec_get_mask_bits(is_below); bits; bits &= bits - 1) {
            indices[index_count++] = i + __builtin_ctz(bits);
        }
    }
    for (; i < count; i++) {
        if (values[i] < (limits ? limits[i] : limit)) {
            indices[index_count++] = i;
        }
    }
    return index_count;
}

static float compute_herding_gain(const HerdingGainArgs *gain_args) {
    const HerdingGainArgs args = *gain_args; // a copy, which stores cannot alias
    FloatVector row_gain = {};
    FloatVector zero = {};
    for (int i = 0; i < args.column_count; i += LANES) {
        int remaining_count = args.column_count - i;
        FloatVector distances =
            vec_max(vec_load_partial(args.distances + i, remaining_count), zero);
        FloatVector similarities = vec_exp(distances * -args.gamma);
        row_gain +=
            vec_load_partial(args.weights + i, remaining_count) *
            vec_max(similarities - vec_load_partial(args.coverages + i, remaining_count), zero);
        if (args.column_gains) {
            FloatVector gains = vec_load_partial(args.column_gains + i, remaining_count) +
                                args.row_weight * vec_max(similarities - args.row_coverage, zero);
            vec_store_partial(args.column_gains + i, remaining_count, gains);
        }
    }
    return vec_reduce_sum(row_gain);
}

static void add_entropy_terms(const float *values, int count, float weight, float *sums) {
    constexpr float min_probability = 1e-30F; // makes 0 * log(0) equal 0
    for (int i = 0; i < count; i += LANES) {
        FloatVector probabilities = vec_load_partial(values + i, count - i);
        FloatVector updated_sums =
            vec_load_partial(sums + i, count - i) -
            weight * probabilities *
                vec_log(vec_max(probabilities, vec_broadcast(min_probability)));
        vec_store_partial(sums + i, count - i, updated_sums);
    }
}

static void add_values(const float *values, int count, float *sums) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        sums[i] += values[i];
    }
}

static void apply_adam_update(const AdamUpdateArgs *update_args, const float *gradient, int count,
                              float *weights, float *first_moments, float *second_moments) {
    constexpr float epsilon = 1e-8F;
    const AdamUpdateArgs args = *update_args; // a copy, which stores cannot alias
#pragma omp simd
    for (int i = 0; i < count; i++) {
        first_moments[i] = args.beta1 * first_moments[i] + (1 - args.beta1) * gradient[i];
        second_moments[i] =
            args.beta2 * second_moments[i] + (1 - args.beta2) * gradient[i] * gradient[i];
        weights[i] -= args.step_size * first_moments[i] /
                      (sqrtf(second_moments[i] * args.second_moment_correction) + epsilon);
    }
}

static void apply_leaky_relu_mask(const float *values, const float *activations, int count,
                                  float negative_slope, float *output) {
    for (int i = 0; i < count; i += LANES) {
        FloatVector slopes = vec_select(vec_load(activations + i) > 0, vec_broadcast(1),
                                        vec_broadcast(negative_slope));
        vec_store(output + i, vec_load(values + i) * slopes);
    }
}

static void apply_layer_norm(const float *input, const float *weight, const float *bias, int count,
                             float epsilon, float *output) {
    FloatVector sums = {};
    FloatVector squared_deviations = {};
    for (int i = 0; i < count; i += LANES) {
        sums += vec_load(input + i);
    }
    float mean = vec_reduce_sum(sums) / (float)count;
    for (int i = 0; i < count; i += LANES) {
        squared_deviations += (vec_load(input + i) - mean) * (vec_load(input + i) - mean);
    }
    float inverse_stddev = 1 / sqrtf(vec_reduce_sum(squared_deviations) / (float)count + epsilon);
    for (int i = 0; i < count; i += LANES) {
        FloatVector normalized = (vec_load(input + i) - mean) * inverse_stddev;
        vec_store(output + i, normalized * vec_load(weight + i) + vec_load(bias + i));
    }
}

// x * Phi(x) = relu(x) - |x| * Q(|x|), where the normal tail Q is Abramowitz and Stegun's 26.2.17,
// whose error is below 7.5e-8.
static void apply_gelu(float *values, int count) {
    constexpr float inverse_sqrt_2pi = 0.398942280F;
    for (int i = 0; i < count; i += LANES) {
        FloatVector x = vec_load(values + i);
        FloatVector magnitude = (FloatVector)((IntVector)x & INT32_MAX);
        FloatVector t = 1 / (1 + 0.2316419F * magnitude);
        FloatVector series =
            t * (0.319381530F +
                 t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
        vec_store(values + i, vec_apply_relu(x) -
                                  inverse_sqrt_2pi * magnitude * series * vec_exp(-0.5F * x * x));
    }
}

// x * sigmoid(z) = relu(x) - |x| * sigmoid(-|z|), because z has the sign of x.
static void apply_sigmoid_gate(float *values, int count, float linear, float cubic) {
    for (int i = 0; i < count; i += LANES) {
        FloatVector x = vec_load(values + i);
        FloatVector magnitude = (FloatVector)((IntVector)x & INT32_MAX);
        FloatVector exponential = vec_exp(-magnitude * (linear + cubic * x * x));
        vec_store(values + i, vec_apply_relu(x) - magnitude * exponential / (1 + exponential));
    }
}

static float exponentiate_shifted(float *values, int count) {
    float maximum = find_signed_max(values, count, 1);
    FloatVector sums = {};
    for (int i = 0; i < count; i += LANES) {
        FloatVector exponentials = vec_exp(vec_load(values + i) - maximum);
        vec_store(values + i, exponentials);
        sums += exponentials;
    }
    return vec_reduce_sum(sums);
}

const RowKernels VARIANT_SYMBOL(ROW_KERNELS) = {
    .panel_width = PANEL_WIDTH,
    .quantize_row = quantize_row,
    .quantize_row_to_int8 = quantize_row_to_int8,
    .compute_quantized_gemm = compute_quantized_gemm,
    .compute_squared_distance = compute_squared_distance,
    .compute_dot_product = compute_dot_product,
    .find_min = find_min,
    .find_indices_below = find_indices_below,
    .compute_herding_gain = compute_herding_gain,
    .add_entropy_terms = add_entropy_terms,
    .add_values = add_values,
    .apply_adam_update = apply_adam_update,
    .apply_leaky_relu_mask = apply_leaky_relu_mask,
    .apply_layer_norm = apply_layer_norm,
    .apply_gelu = apply_gelu,
    .apply_sigmoid_gate = apply_sigmoid_gate,
    .exponentiate_shifted = exponentiate_shifted,
};
