#include "nn/ops/conv/stem.h"
#include "tests/nn/reference.h"

constexpr int IMAGE_COUNT = 2;

static size_t count_batch_elements(FeatureMapShape shape) {
    return IMAGE_COUNT * feature_map_get_element_count(shape);
}

// The index in the convolution's output of `position` in the pool window of `output_index`, or
// SIZE_MAX if it is outside the image.
static size_t get_pool_input_index(const Stem *stem, size_t output_index, int position) {
    FeatureMapShape input_shape = stem->convolved_shape;
    FeatureMapShape output_shape = stem->output_shape;
    int pixel = (int)(output_index / STEM_CHANNEL_COUNT);
    size_t image_index = pixel / output_shape.width / output_shape.height;
    int y = pixel / output_shape.width % output_shape.height * 2 + position / POOL_WINDOW_SIZE - 1;
    int x = pixel % output_shape.width * 2 + position % POOL_WINDOW_SIZE - 1;
    if (y < 0 || y >= input_shape.height || x < 0 || x >= input_shape.width) {
        return SIZE_MAX;
    }
    size_t input_pixel = (image_index * input_shape.height + y) * input_shape.width + x;
    return input_pixel * STEM_CHANNEL_COUNT + output_index % STEM_CHANNEL_COUNT;
}

static double *compute_reference_pool(const Stem *stem, const double *input,
                                      const float *batch_norm_weight) {
    size_t output_count = count_batch_elements(stem->output_shape);
    double *output = ALLOCATE(double, output_count);
    for (size_t i = 0; i < output_count; i++) {
        double sign = batch_norm_weight[i % STEM_CHANNEL_COUNT] < 0 ? -1 : 1;
        double maximum = -INFINITY;
        for (int position = 0; position < POOL_WINDOW_SIZE * POOL_WINDOW_SIZE; position++) {
            size_t input_index = get_pool_input_index(stem, i, position);
            if (input_index != SIZE_MAX) {
                maximum = fmax(maximum, sign * input[input_index]);
            }
        }
        output[i] = sign * maximum;
    }
    return output;
}

// Checks that `argmax` locates the pool's outputs, and returns the gradient of the pool's input.
static double *check_argmax_and_unpool(const Kernels *kernels, const Stem *stem, const void *argmax,
                                       const double *pool_input, const double *pool_output,
                                       const double *output_gradient) {
    size_t output_count = count_batch_elements(stem->output_shape);
    const float *positions = convert_elements_to_floats(kernels, argmax, output_count);
    float *values_at_argmax = ALLOCATE(float, output_count);
    double *input_gradient = ALLOCATE(double, count_batch_elements(stem->convolved_shape));
    for (size_t i = 0; i < output_count; i++) {
        EXPECT(positions[i] >= 0 && positions[i] < POOL_WINDOW_SIZE * POOL_WINDOW_SIZE &&
                   positions[i] == floorf(positions[i]),
               "%s: argmax %g is not a window position", kernels->name, positions[i]);
        size_t input_index = get_pool_input_index(stem, i, (int)positions[i]);
        EXPECT(input_index != SIZE_MAX, "%s: argmax %g is outside the image", kernels->name,
               positions[i]);
        values_at_argmax[i] = (float)pool_input[input_index];
        input_gradient[input_index] += output_gradient[i];
    }
    EXPECT_FLOATS(kernels, values_at_argmax, pool_output, output_count);
    return input_gradient;
}

static BatchNormGradient create_gradient_coefficients(Rng *rng) {
    // Small, because the convolution's output is large.
    float *output_scale = ALLOCATE(float, STEM_CHANNEL_COUNT);
    for (int channel = 0; channel < STEM_CHANNEL_COUNT; channel++) {
        output_scale[channel] = 0.0462F;
    }
    BatchNormGradient coefficients = {.output_scale = output_scale};
    coefficients.gradient_scale = create_random_floats(rng, STEM_CHANNEL_COUNT);
    coefficients.offset = create_random_floats(rng, STEM_CHANNEL_COUNT);
    return coefficients;
}

// Compares the training pass, the backward pass and the inference pass with the reference.
static void check_stem(const Kernels *kernels, int worker_count, FeatureMapShape input_shape,
                       int kernel_size, bool has_max_pool) {
    int stride = kernel_size == 7 ? 2 : 1;
    Workspace workspace = workspace_init(kernels, worker_count);
    Stem stem = stem_plan(&workspace, input_shape, kernel_size, stride, has_max_pool);
    workspace_allocate(&workspace);

    size_t input_count = count_batch_elements(input_shape);
    size_t convolved_count = count_batch_elements(stem.convolved_shape);
    size_t output_count = count_batch_elements(stem.output_shape);
    size_t weight_count = stem_get_weight_count(&stem);
    Rng rng = rng_create(input_shape.height);
    float *images = create_random_floats(&rng, input_count);
    float *filters = create_random_floats(&rng, weight_count);
    float *filter_gradient = create_random_floats(&rng, weight_count);
    ChannelAffine batch_norm = create_random_affine(&rng, STEM_CHANNEL_COUNT);
    TestTensor conv_output = create_random_tensor(kernels, &rng, convolved_count);
    TestTensor output = create_random_tensor(kernels, &rng, output_count);
    TestTensor argmax = create_random_tensor(kernels, &rng, output_count);
    TestTensor gradient = create_random_tensor(kernels, &rng, output_count);

    double *expected_conv_output = ALLOCATE(double, convolved_count);
    ReferenceConv reference = {
        .image_count = IMAGE_COUNT,
        .kernel_size = kernel_size,
        .stride = stride,
        .input_shape = input_shape,
        .output_shape = stem.convolved_shape,
        .input = convert_floats_to_doubles(images, input_count),
        .filters = filters,
        .output = expected_conv_output,
    };
    compute_reference_conv(&reference);

    double moments[2 * STEM_CHANNEL_COUNT];
    StemForwardArgs training_args = {
        .images = images,
        .filters = filters,
        .batch_norm_weight = batch_norm.scale,
        .conv_output = conv_output.elements,
        .output = output.elements,
        .pool_argmax = argmax.elements,
    };
    stem_forward(&workspace, &stem, IMAGE_COUNT, &training_args, moments);
    EXPECT_ELEMENTS(kernels, conv_output.elements, expected_conv_output, convolved_count);
    expect_moments(kernels, moments, expected_conv_output, convolved_count, STEM_CHANNEL_COUNT);
    const double *expected_output = expected_conv_output;
    const double *unpooled_gradient = gradient.values;
    if (has_max_pool) {
        expected_output = compute_reference_pool(&stem, expected_conv_output, batch_norm.scale);
        EXPECT_ELEMENTS(kernels, output.elements, expected_output, output_count);
        unpooled_gradient =
            check_argmax_and_unpool(kernels, &stem, argmax.elements, expected_conv_output,
                                    expected_output, gradient.values);
    }

    StemBackwardArgs backward_args = {
        .images = images,
        .gradient = create_gradient_coefficients(&rng),
        .pool_argmax = argmax.elements,
        .filter_gradient = filter_gradient,
    };
    backward_args.gradient.gradient = gradient.elements;
    backward_args.gradient.output = conv_output.elements;
    reference.output = ALLOCATE(double, convolved_count);
    reference.output_gradient = compute_reference_output_gradient(
        backward_args.gradient, unpooled_gradient, expected_conv_output, convolved_count,
        STEM_CHANNEL_COUNT);
    reference.input_gradient = ALLOCATE(double, input_count);
    reference.filter_gradient = ALLOCATE(double, weight_count);
    compute_reference_conv(&reference);
    stem_backward(&workspace, &stem, IMAGE_COUNT, &backward_args);
    EXPECT_FLOATS(kernels, filter_gradient, reference.filter_gradient, weight_count);

    StemForwardArgs inference_args = {
        .images = images,
        .filters = filters,
        .batch_norm_weight = batch_norm.scale,
        .batch_norm = batch_norm,
        .output = output.elements,
    };
    stem_forward(&workspace, &stem, IMAGE_COUNT, &inference_args, moments);
    const double *expected_activation = compute_reference_epilogue(
        expected_output, batch_norm, nullptr, true, output_count, STEM_CHANNEL_COUNT);
    EXPECT_ELEMENTS(kernels, output.elements, expected_activation, output_count);
    workspace_deinit(&workspace);
}

TEST(stem_with_every_kernel_table_matches_reference) {
    for (const Kernels **kernels = list_kernel_tables(); *kernels; kernels++) {
        check_stem(*kernels, 2, (FeatureMapShape){.height = 8, .width = 8, .channel_count = 3}, 3,
                   true);
        // The following have odd widths, and more than one band per image.
        check_stem(*kernels, 3, (FeatureMapShape){.height = 35, .width = 5, .channel_count = 1}, 3,
                   true);
        check_stem(*kernels, 32, (FeatureMapShape){.height = 33, .width = 7, .channel_count = 3}, 3,
                   false);
        check_stem(*kernels, 7, (FeatureMapShape){.height = 70, .width = 9, .channel_count = 3}, 7,
                   true);
    }
}

RUN_CASES(CASE(stem_with_every_kernel_table_matches_reference))
