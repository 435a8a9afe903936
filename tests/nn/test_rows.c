// The row kernels, and the operators that are built on them.
#include <string.h>

#include "core/base/context.h"
#include "nn/math/matrix.h"
#include "nn/ops/attention.h"
#include "nn/ops/dense.h"
#include "tests/support/kernel_tables.h"

static double compute_reference_dot(const float *a, const float *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += (double)a[i] * b[i];
    }
    return sum;
}

static Matrix create_random_matrix(Rng *rng, int row_count, int column_count) {
    return (Matrix){.data = create_random_floats(rng, (size_t)row_count * column_count),
                    .row_count = row_count,
                    .column_count = column_count};
}

// Each row's offset is its squared norm.
static QuantizedMatrix quantize_matrix(const RowKernels *kernels, Matrix matrix, bool is_packed) {
    QuantizedMatrix quantized =
        quantized_matrix_init(kernels, matrix.row_count, matrix.column_count, is_packed);
    for (int i = 0; i < matrix.row_count; i++) {
        quantized.offsets[i] =
            quantized_matrix_set_row(&quantized, i, matrix_get_row(matrix, i), nullptr);
    }
    return quantized;
}

static void check_quantized_gemm(const RowKernels *kernels, int m, int n, int k) {
    constexpr int c_row_stride = 128;
    Rng rng = rng_create(k);
    Matrix a = create_random_matrix(&rng, m, k);
    Matrix b = create_random_matrix(&rng, n, k);
    // Equal rows give the largest possible integer sum.
    memcpy((float *)b.data, a.data, k * sizeof(float));
    QuantizedMatrix quantized_a = quantize_matrix(kernels, a, false);
    QuantizedMatrix quantized_b = quantize_matrix(kernels, b, true);
    float *c = ALLOCATE(float, (size_t)m *c_row_stride);
    kernels->compute_quantized_gemm(&(QuantizedGemmArgs){
        .a = quantized_matrix_slice_rows(&quantized_a, 0, m),
        .b = quantized_matrix_slice_rows(&quantized_b, 0, n),
        .pair_count = quantized_a.pair_count,
        .c = c,
        .c_row_stride = c_row_stride,
    });
    quantized_matrix_deinit(&quantized_a);
    quantized_matrix_deinit(&quantized_b);

    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) {
            const float *a_row = matrix_get_row(a, i);
            const float *b_row = matrix_get_row(b, j);
            double a_squared_norm = compute_reference_dot(a_row, a_row, k);
            double b_squared_norm = compute_reference_dot(b_row, b_row, k);
            double offset = a_squared_norm + b_squared_norm;
            double error_bound = sqrt(k * a_squared_norm * b_squared_norm) / QUANTIZED_ROW_NORM;
            EXPECT_NEAR(c[i * c_row_stride + j], offset + compute_reference_dot(a_row, b_row, k),
                        error_bound + 1e-6 * offset);
        }
    }
}

TEST(quantized_gemm_stays_within_error_bound) {
    for (const RowKernels **kernels = list_row_kernel_tables(); *kernels; kernels++) {
        for (int m = 1; m <= 13; m++) {
            check_quantized_gemm(*kernels, m, 5 * m + 2, m * m * 3 - 2);
        }
    }
}

static void check_searches(const RowKernels *kernels, const float *values, const float *limits,
                           int count) {
    int *indices = ALLOCATE(int, count);
    int index_count = kernels->find_indices_below(values, count, 0, limits, indices);
    int expected_count = 0;
    double expected_min = INFINITY;
    for (int i = 0; i < count; i++) {
        expected_min = fmin(expected_min, values[i]);
        if (values[i] < limits[i]) {
            assert_int_equal(indices[expected_count], i);
            expected_count++;
        }
    }
    assert_int_equal(index_count, expected_count);
    EXPECT_NEAR(kernels->find_min(values, count), expected_min, 0);
}

static void check_dot_products(const RowKernels *kernels, const float *a, const float *b,
                               int count) {
    double expected_dot = compute_reference_dot(a, b, count);
    double expected_distance =
        compute_reference_dot(a, a, count) + compute_reference_dot(b, b, count) - 2 * expected_dot;
    EXPECT_NEAR(kernels->compute_dot_product(a, b, count), expected_dot, 1e-5);
    EXPECT_NEAR(kernels->compute_squared_distance(a, b, count), expected_distance, 1e-4);
}

static void check_entropy_terms(const RowKernels *kernels, const float *values, int count) {
    float *sums = ALLOCATE(float, count);
    kernels->add_entropy_terms(values, count, 2, sums);
    for (int i = 0; i < count; i++) {
        double expected = values[i] > 0 ? -2 * values[i] * log((double)values[i]) : 0;
        EXPECT_NEAR(sums[i], expected, 1e-6);
    }
}

// `weights` also serves as the coverages.
static void check_herding_gain(const RowKernels *kernels, const float *distances,
                               const float *weights, int count) {
    float *column_gains = ALLOCATE(float, count);
    float row_gain = kernels->compute_herding_gain(&(HerdingGainArgs){
        .distances = distances,
        .weights = weights,
        .coverages = weights,
        .column_count = count,
        .gamma = 3,
        .row_weight = 0.5F,
        .row_coverage = 0.25F,
        .column_gains = column_gains,
    });
    double expected_row_gain = 0;
    for (int i = 0; i < count; i++) {
        double similarity = exp(-3 * fmax(distances[i], 0));
        expected_row_gain += weights[i] * fmax(similarity - weights[i], 0);
        EXPECT_NEAR(column_gains[i], 0.5 * fmax(similarity - 0.25, 0), 1e-6);
    }
    EXPECT_NEAR(row_gain, expected_row_gain, 1e-5);
}

TEST(reductions_with_every_length_match_reference) {
    for (const RowKernels **kernels = list_row_kernel_tables(); *kernels; kernels++) {
        for (int count = 1; count <= 70; count++) {
            Rng rng = rng_create(count);
            const float *a = create_random_floats(&rng, count);
            const float *b = create_random_floats(&rng, count);
            float *nonnegative_values = ALLOCATE(float, count);
            for (int i = 0; i < count; i++) {
                nonnegative_values[i] = i % 5 == 0 ? 0 : fabsf(b[i]) / 4;
            }
            check_searches(*kernels, a, b, count);
            check_dot_products(*kernels, a, b, count);
            check_entropy_terms(*kernels, nonnegative_values, count);
            check_herding_gain(*kernels, a, nonnegative_values, count);
        }
    }
}

constexpr int RAMP_LENGTH = 192;

// From -16 in steps of 1/6.
static float *create_ramp(void) {
    float *values = ALLOCATE(float, RAMP_LENGTH);
    for (int i = 0; i < RAMP_LENGTH; i++) {
        values[i] = (float)(i - 96) / 6;
    }
    return values;
}

TEST(gelu_matches_reference) {
    const float *input = create_ramp();
    for (const RowKernels **kernels = list_row_kernel_tables(); *kernels; kernels++) {
        float *output = create_ramp();
        (*kernels)->apply_gelu(output, RAMP_LENGTH);
        for (int i = 0; i < RAMP_LENGTH; i++) {
            EXPECT_NEAR(output[i], input[i] * erfc(-input[i] / sqrt(2)) / 2, 2e-6);
        }
    }
}

TEST(sigmoid_gate_matches_reference) {
    const float *input = create_ramp();
    for (const RowKernels **kernels = list_row_kernel_tables(); *kernels; kernels++) {
        float *output = create_ramp();
        (*kernels)->apply_sigmoid_gate(output, RAMP_LENGTH, 1.5F, 0.0625F);
        for (int i = 0; i < RAMP_LENGTH; i++) {
            double x = input[i];
            EXPECT_NEAR(output[i], x / (1 + exp(-1.5 * x - 0.0625 * x * x * x)), 2e-6);
        }
    }
}

TEST(layer_norm_matches_reference) {
    constexpr float epsilon = 0.5F;
    constexpr double variance = (RAMP_LENGTH * RAMP_LENGTH - 1) / 12.0 / 36;
    const float *input = create_ramp();
    Rng rng = rng_create(1);
    for (const RowKernels **kernels = list_row_kernel_tables(); *kernels; kernels++) {
        const float *weight = create_random_floats(&rng, RAMP_LENGTH);
        const float *bias = create_random_floats(&rng, RAMP_LENGTH);
        float output[RAMP_LENGTH];
        (*kernels)->apply_layer_norm(input, weight, bias, RAMP_LENGTH, epsilon, output);
        for (int i = 0; i < RAMP_LENGTH; i++) {
            double normalized = (i - 95.5) / 6 / sqrt(variance + epsilon);
            EXPECT_NEAR(output[i], normalized * weight[i] + bias[i], 1e-5);
        }
    }
}

static void check_dense(DenseArithmetic arithmetic, int input_count, double tolerance) {
    constexpr int row_count = 9;
    constexpr int output_count = 128;
    Rng rng = rng_create(1);
    Matrix input = create_random_matrix(&rng, row_count, input_count);
    Matrix weight = create_random_matrix(&rng, output_count, input_count);
    const float *bias = create_random_floats(&rng, output_count);

    float output[row_count * output_count];
    DenseScratch dense_scratch = {};
    Dense layer = dense_init(weight.data, bias, input_count, output_count, arithmetic);
    dense_forward(&layer, input.data, row_count, output, &dense_scratch);
    dense_deinit(&layer);
    free(dense_scratch.data);

    for (int i = 0; i < row_count; i++) {
        for (int j = 0; j < output_count; j++) {
            double expected_dot = compute_reference_dot(matrix_get_row(input, i),
                                                        matrix_get_row(weight, j), input_count);
            EXPECT_NEAR(output[i * output_count + j], expected_dot + bias[j], tolerance);
        }
    }
}

TEST(dense_in_every_arithmetic_matches_reference) {
    for (Isa isa = ISA_PORTABLE; isa <= cpu_detect_isa(); isa++) {
        Context context = *context_get_current();
        context.isa = isa;
        ContextScope scope = context_enter(&context);
        check_dense(DENSE_F32, 75, 2e-5);
        check_dense(DENSE_INT16, 75, 6e-3);
        check_dense(DENSE_INT8, 192, 1); // the outputs have a standard deviation of 14
        check_dense(DENSE_ONEDNN_F32, 75, 2e-5);
        if (backend_uses_onednn(BACKEND_ONEDNN, PRECISION_BF16)) {
            check_dense(DENSE_ONEDNN_BF16, 75, 0.15);
        }
        context_leave(&scope);
    }
}

static double compute_reference_attention(Matrix qkv, int query_index, int column) {
    int dimension = qkv.column_count / 3;
    int head_offset = column - column % ATTENTION_HEAD_DIMENSION;
    const float *query = matrix_get_row(qkv, query_index) + head_offset;
    double weight_sum = 0;
    double weighted_value_sum = 0;
    for (int token = 0; token < qkv.row_count; token++) {
        const float *keys = matrix_get_row(qkv, token) + dimension;
        const float *values = keys + dimension;
        double weight =
            exp(compute_reference_dot(query, keys + head_offset, ATTENTION_HEAD_DIMENSION));
        weight_sum += weight;
        weighted_value_sum += weight * values[column];
    }
    return weighted_value_sum / weight_sum;
}

TEST(attention_matches_reference) {
    constexpr int token_count = 65;
    constexpr int dimension = 2 * ATTENTION_HEAD_DIMENSION;
    Rng rng = rng_create(1);
    Matrix qkv = create_random_matrix(&rng, token_count, 3 * dimension);
    float *output = ALLOCATE(float, (size_t)token_count *dimension);
    float *attention_scratch = ALLOCATE(float, attention_get_scratch_float_count(token_count));
    attention_forward(qkv.data, token_count, dimension, token_count, output, attention_scratch);
    for (int i = 0; i < token_count; i++) {
        for (int j = 0; j < dimension; j++) {
            EXPECT_NEAR(output[i * dimension + j], compute_reference_attention(qkv, i, j), 3e-5);
        }
    }
}

RUN_CASES(CASE(quantized_gemm_stays_within_error_bound),
          CASE(reductions_with_every_length_match_reference), CASE(gelu_matches_reference),
          CASE(sigmoid_gate_matches_reference), CASE(layer_norm_matches_reference),
          CASE(dense_in_every_arithmetic_matches_reference), CASE(attention_matches_reference))
