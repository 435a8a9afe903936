// The operators and kernels that make one pass over a tensor, and batch norm.
#include "nn/ops/activation.h"
#include "nn/ops/batch_norm.h"
#include "tests/nn/reference.h"

constexpr int IMAGE_COUNT = 3;
constexpr int CHANNEL_COUNT = 128;
constexpr FeatureMapShape SHAPE = {.height = 11, .width = 19, .channel_count = CHANNEL_COUNT};
constexpr int PIXEL_COUNT = SHAPE.height * SHAPE.width;
constexpr int ELEMENT_COUNT = IMAGE_COUNT * PIXEL_COUNT * CHANNEL_COUNT;

static void check_with_every_kernel_table(void (*check)(const Workspace *workspace, Rng *rng)) {
    for (const Kernels **kernels = list_kernel_tables(); *kernels; kernels++) {
        Workspace workspace = workspace_init(*kernels, 2);
        workspace_allocate(&workspace);
        Rng rng = rng_create(1);
        check(&workspace, &rng);
        workspace_deinit(&workspace);
    }
}

static void check_residual_relu_forward(const Workspace *workspace, Rng *rng) {
    const Kernels *kernels = workspace->kernels;
    TestTensor input = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    TestTensor residual = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    TestTensor output = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    ChannelAffine input_affine = create_random_affine(rng, CHANNEL_COUNT);
    ChannelAffine residual_affine = create_random_affine(rng, CHANNEL_COUNT);
    for (int apply_relu = 0; apply_relu < 2; apply_relu++) {
        ResidualAddArgs args = {
            .main = {.data = input.elements, .activation = input_affine},
            .residual = {.data = residual.elements, .activation = residual_affine},
            .apply_relu_to_residual = apply_relu,
        };
        residual_relu_forward(workspace, SHAPE, IMAGE_COUNT, &args, output.elements);
        const double *expected_residual = compute_reference_epilogue(
            residual.values, residual_affine, nullptr, apply_relu, ELEMENT_COUNT, CHANNEL_COUNT);
        const double *expected_output = compute_reference_epilogue(
            input.values, input_affine, expected_residual, true, ELEMENT_COUNT, CHANNEL_COUNT);
        EXPECT_ELEMENTS(kernels, output.elements, expected_output, ELEMENT_COUNT);
    }
}

TEST(residual_relu_forward_matches_reference) {
    check_with_every_kernel_table(check_residual_relu_forward);
}

static void check_residual_relu_backward(const Workspace *workspace, Rng *rng) {
    const Kernels *kernels = workspace->kernels;
    TestTensor conv_output = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    TestTensor shortcut_output = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    TestTensor gradient = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    ChannelAffine affine = create_random_affine(rng, CHANNEL_COUNT);
    ReluBackwardArgs args = {
        .gradient = gradient.elements,
        .activation = {.data = conv_output.elements, .activation = affine},
        .conv_output = conv_output.elements,
        .shortcut_output = shortcut_output.elements,
        .channel_count = CHANNEL_COUNT,
    };
    double sums[MAX_CHANNEL_SUM_COUNT * CHANNEL_COUNT];
    residual_relu_backward(workspace, SHAPE, IMAGE_COUNT, &args, sums);

    const double *activations = compute_reference_epilogue(conv_output.values, affine, nullptr,
                                                           true, ELEMENT_COUNT, CHANNEL_COUNT);
    double *expected_gradient = ALLOCATE(double, ELEMENT_COUNT);
    double expected_sums[MAX_CHANNEL_SUM_COUNT][CHANNEL_COUNT] = {};
    for (int i = 0; i < ELEMENT_COUNT; i++) {
        int channel = i % CHANNEL_COUNT;
        expected_gradient[i] = activations[i] > 0 ? gradient.values[i] : 0;
        expected_sums[0][channel] += expected_gradient[i];
        expected_sums[1][channel] += expected_gradient[i] * conv_output.values[i];
        expected_sums[2][channel] += expected_gradient[i] * shortcut_output.values[i];
    }
    EXPECT_ELEMENTS(kernels, gradient.elements, expected_gradient, ELEMENT_COUNT);
    for (int i = 0; i < COUNT_OF(sums); i++) {
        EXPECT_NEAR(sums[i], expected_sums[i / CHANNEL_COUNT][i % CHANNEL_COUNT], 1e-3);
    }
}

TEST(residual_relu_backward_matches_reference) {
    check_with_every_kernel_table(check_residual_relu_backward);
}

static int get_mean_index(int element_index) {
    int image_index = element_index / (PIXEL_COUNT * CHANNEL_COUNT);
    return image_index * CHANNEL_COUNT + element_index % CHANNEL_COUNT;
}

static void check_average_pool(const Workspace *workspace, Rng *rng) {
    const Kernels *kernels = workspace->kernels;
    TestTensor input = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    double expected_means[IMAGE_COUNT * CHANNEL_COUNT] = {};
    for (int i = 0; i < ELEMENT_COUNT; i++) {
        expected_means[get_mean_index(i)] += input.values[i] / PIXEL_COUNT;
    }
    float means[IMAGE_COUNT * CHANNEL_COUNT];
    average_pool_forward(workspace, SHAPE, IMAGE_COUNT, input.elements, means);
    EXPECT_FLOATS(kernels, means, expected_means, COUNT_OF(means));

    // The means also serve as the output's gradient.
    TestTensor input_gradient = create_random_tensor(kernels, rng, ELEMENT_COUNT);
    average_pool_backward(workspace, SHAPE, IMAGE_COUNT, means, input_gradient.elements);
    double *expected_gradient = ALLOCATE(double, ELEMENT_COUNT);
    for (int i = 0; i < ELEMENT_COUNT; i++) {
        expected_gradient[i] = expected_means[get_mean_index(i)] / PIXEL_COUNT;
    }
    EXPECT_ELEMENTS(kernels, input_gradient.elements, expected_gradient, ELEMENT_COUNT);
}

TEST(average_pool_matches_reference) {
    check_with_every_kernel_table(check_average_pool);
}

constexpr int SAMPLE_COUNT = 5;

// The dot product of `gradient` and batch_norm(input), for one channel.
static double compute_batch_norm_loss(const double *input, const double *gradient, double weight,
                                      double bias) {
    double mean = 0;
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        mean += input[i] / SAMPLE_COUNT;
    }
    double variance = 0;
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        variance += (input[i] - mean) * (input[i] - mean) / SAMPLE_COUNT;
    }
    double loss = 0;
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        loss += gradient[i] * (weight * (input[i] - mean) / sqrt(variance + 1e-5) + bias);
    }
    return loss;
}

TEST(batch_norm_backward_matches_finite_differences) {
    constexpr double step = 1e-6;
    double input[SAMPLE_COUNT] = {1, 4, -2, 0, 7};
    const double gradient[SAMPLE_COUNT] = {0.5, -1, 2, 0.25, 1};
    const double moments[] = {10, 70};
    const double gradient_sum = 2.75;
    const double product_sum = -0.5;
    const float weight = -1.5F;
    const float bias = 0.25F;
    float running_mean = 1;
    float running_variance = 2;
    BatchNormParameters parameters = {
        .weight = &weight,
        .bias = &bias,
        .running_mean = &running_mean,
        .running_variance = &running_variance,
    };
    BatchNorm *norm = ALLOCATE(BatchNorm, 1);
    norm->channel_count = 1;
    double loss = compute_batch_norm_loss(input, gradient, weight, bias);

    ChannelAffine affine = batch_norm_use_batch_statistics(norm, parameters, moments, SAMPLE_COUNT);
    EXPECT_NEAR(affine.scale[0] * product_sum + affine.shift[0] * gradient_sum, loss, 1e-5);
    EXPECT_NEAR(running_mean, 0.9 + 0.1 * 2, 1e-6);
    EXPECT_NEAR(running_variance, 1.8 + 0.1 * 12.5, 1e-6); // the unbiased variance

    float parameter_gradients[2];
    BatchNormGradient coefficients = batch_norm_backward(norm, &gradient_sum, &product_sum, nullptr,
                                                         nullptr, parameter_gradients);
    double weight_change = compute_batch_norm_loss(input, gradient, weight + step, bias) - loss;
    double bias_change = compute_batch_norm_loss(input, gradient, weight, bias + step) - loss;
    EXPECT_NEAR(parameter_gradients[0], weight_change / step, 1e-4);
    EXPECT_NEAR(parameter_gradients[1], bias_change / step, 1e-4);

    const double *input_gradient =
        compute_reference_output_gradient(coefficients, gradient, input, SAMPLE_COUNT, 1);
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        input[i] += step;
        double input_change = compute_batch_norm_loss(input, gradient, weight, bias) - loss;
        input[i] -= step;
        EXPECT_NEAR(input_gradient[i], input_change / step, 1e-4);
    }
}

static void check_sgd_update(const Kernels *kernels, Rng *rng, bool use_nesterov) {
    constexpr int count = 37;
    float *weights = create_random_floats(rng, count);
    float *velocity = create_random_floats(rng, count);
    const float *gradient = create_random_floats(rng, count);
    const double *initial_weights = convert_floats_to_doubles(weights, count);
    const double *initial_velocity = convert_floats_to_doubles(velocity, count);
    SgdUpdateArgs args = {
        .learning_rate = 0.5F,
        .momentum = 0.75F,
        .weight_decay = 0.125F,
        .use_nesterov = use_nesterov,
    };
    kernels->apply_sgd_update(&args, weights, velocity, gradient, count);
    for (int i = 0; i < count; i++) {
        double regularized_gradient = gradient[i] + 0.125 * initial_weights[i];
        double expected_velocity = 0.75 * initial_velocity[i] + regularized_gradient;
        double direction =
            use_nesterov ? regularized_gradient + 0.75 * expected_velocity : expected_velocity;
        EXPECT_NEAR(velocity[i], expected_velocity, 1e-6);
        EXPECT_NEAR(weights[i], initial_weights[i] - 0.5 * direction, 1e-6);
    }
}

TEST(sgd_update_matches_reference) {
    Rng rng = rng_create(1);
    for (const Kernels **kernels = list_kernel_tables(); *kernels; kernels++) {
        check_sgd_update(*kernels, &rng, false);
        check_sgd_update(*kernels, &rng, true);
    }
}

TEST(bf16_conversion_rounds_to_nearest_even) {
    const float values[] = {1 + 0x1p-8F, 1 + 0x3p-8F, 1 + 0x1.1p-8F, -2};
    const uint16_t expected[] = {0x3f80, 0x3f82, 0x3f81, 0xc000};
    for (const Kernels **kernels = list_kernel_tables(); *kernels; kernels++) {
        if ((*kernels)->precision == PRECISION_BF16) {
            uint16_t actual[COUNT_OF(values)];
            (*kernels)->convert_to_elements(values, COUNT_OF(values), actual);
            assert_memory_equal(actual, expected, sizeof expected);
        }
    }
}

RUN_CASES(CASE(residual_relu_forward_matches_reference),
          CASE(residual_relu_backward_matches_reference), CASE(average_pool_matches_reference),
          CASE(batch_norm_backward_matches_finite_differences), CASE(sgd_update_matches_reference),
          CASE(bf16_conversion_rounds_to_nearest_even))
