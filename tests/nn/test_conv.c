#include "nn/ops/conv/conv.h"
#include "nn/ops/conv/conv_by_filters.h"
#include "nn/ops/conv/conv_by_images.h"
#include "nn/ops/conv/conv_onednn.h"
#include "tests/nn/reference.h"

typedef struct [[gnu::designated_init]] {
    const ConvBackend *backend;
    ConvAlgorithmId algorithm;
    int block_tile_count;
    int image_count;
    int missing_image_count; // of the planned batch
    FeatureMapShape input_shape;
    int output_channel_count;
} ConvCase;

typedef struct {
    const float *values;
    size_t count;
} FloatView;

typedef struct {
    FloatView output;
    FloatView input_gradient;
    FloatView filter_gradient;
} ConvResults;

static Conv init_conv_case(Workspace *workspace, ConvCase conv_case) {
    ConvSpec spec = {
        .input_shape = conv_case.input_shape,
        .output_channel_count = conv_case.output_channel_count,
        .kernel_size = CONV_ALGORITHMS[conv_case.algorithm].kernel_size,
        .stride = CONV_ALGORITHMS[conv_case.algorithm].stride,
        .batch_size = conv_case.image_count + conv_case.missing_image_count,
    };
    ConvPlanOverrides overrides = {.algorithm = conv_case.algorithm,
                                   .block_tile_count = conv_case.block_tile_count};
    return conv_init_with_backend(workspace, spec, conv_case.backend, &overrides);
}

// Its scale is small, so that the residual contributes as much as the convolution.
static ChannelAffine create_inference_batch_norm(Rng *rng, int channel_count) {
    float *scale = create_random_floats(rng, channel_count);
    for (int channel = 0; channel < channel_count; channel++) {
        scale[channel] /= 20;
    }
    return (ChannelAffine){.scale = scale, .shift = create_random_floats(rng, channel_count)};
}

// Compares the backward pass and both forward passes with the reference.
static ConvResults check_conv(const Kernels *kernels, int worker_count, ConvCase conv_case) {
    Workspace workspace = workspace_init(kernels, worker_count);
    Conv conv = init_conv_case(&workspace, conv_case);
    workspace_allocate(&workspace);

    int image_count = conv_case.image_count;
    int input_channel_count = conv_case.input_shape.channel_count;
    int output_channel_count = conv_case.output_channel_count;
    FeatureMapShape output_shape = conv_get_output_shape(&conv);
    size_t input_count = image_count * feature_map_get_element_count(conv_case.input_shape);
    size_t output_count = image_count * feature_map_get_element_count(output_shape);
    size_t weight_count = conv_get_weight_count(&conv);
    // Enables the input's activation, the accumulation of its gradient, and the output's ReLU.
    bool uses_options = image_count % 2 == 1;

    Rng rng = rng_create(image_count * 100 + conv_case.input_shape.width);
    TestTensor input = create_random_tensor(kernels, &rng, input_count);
    TestTensor input_gradient = create_random_tensor(kernels, &rng, input_count);
    TestTensor output = create_random_tensor(kernels, &rng, output_count);
    TestTensor gradient = create_random_tensor(kernels, &rng, output_count);
    ConvInput conv_input = {.data = input.elements};
    if (uses_options) {
        conv_input.activation = create_random_affine(&rng, input_channel_count);
    }
    BatchNormGradient output_gradient = {.gradient = gradient.elements, .output = output.elements};
    output_gradient.gradient_scale = create_random_floats(&rng, output_channel_count);
    output_gradient.output_scale = create_random_floats(&rng, output_channel_count);
    output_gradient.offset = create_random_floats(&rng, output_channel_count);
    float *filters = create_random_floats(&rng, weight_count);
    float *filter_gradient = create_random_floats(&rng, weight_count);

    ReferenceConv expected = {
        .image_count = image_count,
        .kernel_size = conv.spec.kernel_size,
        .stride = conv.spec.stride,
        .input_shape = conv_case.input_shape,
        .output_shape = output_shape,
        .input = compute_reference_epilogue(input.values, conv_input.activation, nullptr,
                                            uses_options, input_count, input_channel_count),
        .filters = filters,
        .output = ALLOCATE(double, output_count),
        .output_gradient = compute_reference_output_gradient(
            output_gradient, gradient.values, output.values, output_count, output_channel_count),
        .input_gradient = uses_options ? input_gradient.values : ALLOCATE(double, input_count),
        .filter_gradient = ALLOCATE(double, weight_count),
    };
    compute_reference_conv(&expected);

    ConvBackwardArgs backward_args = {
        .input = conv_input,
        .output_gradient = output_gradient,
        .filters = filters,
        .input_gradient = input_gradient.elements,
        .accumulate_input_gradient = uses_options,
        .filter_gradient = filter_gradient,
    };
    conv_backward(&workspace, &conv, image_count, &backward_args);
    EXPECT_ELEMENTS(kernels, input_gradient.elements, expected.input_gradient, input_count);
    EXPECT_FLOATS(kernels, filter_gradient, expected.filter_gradient, weight_count);

    double moments[2 * MAX_CHANNEL_COUNT];
    ConvOutput training_output = {.data = output.elements};
    conv_forward(&workspace, &conv, image_count, &conv_input, (ConvFilters){.values = filters},
                 &training_output, moments);
    EXPECT_ELEMENTS(kernels, output.elements, expected.output, output_count);
    expect_moments(kernels, moments, expected.output, output_count, output_channel_count);

    ConvOutput inference_output = {
        .data = output.elements,
        .batch_norm = create_inference_batch_norm(&rng, output_channel_count),
        .residual = gradient.elements,
        .apply_relu = uses_options,
    };
    AUTO_FREE void *packed_filters = conv_pack_filters(&workspace, &conv, filters);
    conv_forward(&workspace, &conv, image_count, &conv_input,
                 (ConvFilters){.packed = packed_filters}, &inference_output, moments);
    const double *expected_inference_output =
        compute_reference_epilogue(expected.output, inference_output.batch_norm, gradient.values,
                                   uses_options, output_count, output_channel_count);
    EXPECT_ELEMENTS(kernels, output.elements, expected_inference_output, output_count);

    conv_deinit(&conv);
    workspace_deinit(&workspace);
    return (ConvResults){
        .output = {.values = convert_elements_to_floats(kernels, output.elements, output_count),
                   .count = output_count},
        .input_gradient = {.values = convert_elements_to_floats(kernels, input_gradient.elements,
                                                                input_count),
                           .count = input_count},
        .filter_gradient = {.values = filter_gradient, .count = weight_count},
    };
}

// Feature maps just below, at and above the tile sizes, in both back ends.
static void check_algorithm(const Kernels *kernels, ConvAlgorithmId algorithm) {
    static const FeatureMapShape INPUT_SHAPES[] = {
        {.height = 1, .width = 1, .channel_count = 64},
        {.height = 2, .width = 2, .channel_count = 64},
        {.height = 3, .width = 4, .channel_count = 64},
        {.height = 5, .width = 9, .channel_count = 64},
    };
    int shape_count = algorithm == CONV_TOEPLITZ ? 2 : COUNT_OF(INPUT_SHAPES);
    for (int i = 0; i < shape_count; i++) {
        ConvCase conv_case = {
            .backend = &CONV_BY_IMAGES_BACKEND,
            .algorithm = algorithm,
            .block_tile_count = 5,
            .image_count = 2 + i % 2,
            .input_shape = INPUT_SHAPES[i],
            .output_channel_count = i == 1 ? 128 : 64,
        };
        check_conv(kernels, 2, conv_case);

        conv_case.backend = &CONV_BY_FILTERS_BACKEND;
        conv_case.block_tile_count = 7;
        conv_case.image_count = 3 - i % 2;
        check_conv(kernels, 2, conv_case);
    }
}

TEST(conv_with_every_algorithm_matches_reference) {
    for (const Kernels **kernels = list_kernel_tables(); *kernels; kernels++) {
        for (ConvAlgorithmId algorithm = 0; algorithm < CONV_ALGORITHM_COUNT; algorithm++) {
            if ((*kernels)->transforms[algorithm].transform_input) {
                check_algorithm(*kernels, algorithm);
            }
        }
    }
}

TEST(conv_on_onednn_matches_reference) {
    static constexpr ConvAlgorithmId SHAPES[] = {CONV_WINOGRAD_2, CONV_STRIDED,
                                                 CONV_STRIDED_POINTWISE, CONV_POINTWISE};
    for (Precision precision = 0; backend_uses_onednn(BACKEND_ONEDNN, precision); precision++) {
        for (int i = 0; i < 2 * COUNT_OF(SHAPES); i++) {
            ConvCase conv_case = {
                .backend = &CONV_ONEDNN_BACKEND,
                .algorithm = SHAPES[i / 2],
                .image_count = 2 + i % 2,
                .missing_image_count = i % 3,
                .input_shape = {.height = 5, .width = 6, .channel_count = 64},
                .output_channel_count = 128,
            };
            check_conv(kernels_get_for_isa(cpu_get_isa(), precision), 2, conv_case);
        }
    }
}

static void expect_close_values(const char *name, int worker_count, FloatView actual,
                                FloatView expected, double tolerance) {
    const double *expected_values = convert_floats_to_doubles(expected.values, expected.count);
    double difference = compute_relative_error(actual.values, expected_values, expected.count);
    EXPECT(difference <= tolerance, "%s differs by %g between 1 and %d workers", name, difference,
           worker_count);
}

// Only the filter gradient is summed across workers, so only its rounding may differ.
static void compare_worker_counts(const Kernels *kernels, ConvCase conv_case) {
    static const int WORKER_COUNTS[] = {3, 7, 32};
    // The tiles of a block share the unit of their int16 products.
    double summation_tolerance = kernels->precision == PRECISION_INT16 ? 5e-3 : 1e-6;
    ConvResults expected = check_conv(kernels, 1, conv_case);
    for (int i = 0; i < COUNT_OF(WORKER_COUNTS); i++) {
        int worker_count = WORKER_COUNTS[i];
        ConvResults actual = check_conv(kernels, worker_count, conv_case);
        expect_close_values("output", worker_count, actual.output, expected.output, 0);
        expect_close_values("input_gradient", worker_count, actual.input_gradient,
                            expected.input_gradient, 0);
        expect_close_values("filter_gradient", worker_count, actual.filter_gradient,
                            expected.filter_gradient, summation_tolerance);
    }
}

TEST(conv_with_any_worker_count_gives_equal_results) {
    const ConvBackend *backends[] = {&CONV_BY_IMAGES_BACKEND, &CONV_BY_FILTERS_BACKEND};
    const ConvAlgorithmId algorithms[PRECISION_COUNT] = {CONV_WINOGRAD_4, CONV_WINOGRAD_2,
                                                         CONV_WINOGRAD_4_BALANCED};
    for (Precision precision = PRECISION_F32; precision < PRECISION_COUNT; precision++) {
        const Kernels *kernels = kernels_get_for_isa(cpu_get_isa(), precision);
        for (int i = 0; i < COUNT_OF(backends); i++) {
            ConvCase winograd_case = {
                .backend = backends[i],
                .algorithm = algorithms[precision],
                .block_tile_count = 13,
                .image_count = 5,
                .input_shape = {.height = 6, .width = 6, .channel_count = 64},
                .output_channel_count = 64,
            };
            ConvCase strided_case = {
                .backend = backends[i],
                .algorithm = CONV_STRIDED,
                .block_tile_count = 3,
                .image_count = 4,
                .input_shape = {.height = 4, .width = 4, .channel_count = 128},
                .output_channel_count = 256,
            };
            compare_worker_counts(kernels, winograd_case);
            compare_worker_counts(kernels, strided_case);
        }
    }
}

TEST(conv_with_max_channel_count_matches_reference) {
    ConvCase conv_case = {
        .backend = &CONV_BY_FILTERS_BACKEND,
        .algorithm = CONV_POINTWISE,
        .block_tile_count = 128,
        .image_count = 3,
        .input_shape = {.height = 2, .width = 2, .channel_count = MAX_CHANNEL_COUNT},
        .output_channel_count = MAX_CHANNEL_COUNT / 4,
    };
    for (Precision precision = PRECISION_F32; precision < PRECISION_COUNT; precision++) {
        check_conv(kernels_get_for_isa(cpu_get_isa(), precision), 2, conv_case);
    }
}

// Channel 0 of every pixel is `magnitude`, and the other channels are 0.
static void *create_single_channel_tensor(const Kernels *kernels, size_t pixel_count,
                                          float magnitude) {
    size_t value_count = pixel_count * MAX_PANEL_WIDTH;
    float *values = ALLOCATE(float, value_count);
    for (size_t pixel = 0; pixel < pixel_count; pixel++) {
        values[pixel * MAX_PANEL_WIDTH] = magnitude;
    }
    void *elements = ALLOCATE(float, value_count);
    kernels->convert_to_elements(values, value_count, elements);
    return elements;
}

// With one channel and one sign, every int16 sum reaches its bound.
static void check_coherent_filter_gradient(ConvAlgorithmId algorithm, float magnitude) {
    const Kernels *kernels = kernels_get_for_isa(cpu_get_isa(), PRECISION_INT16);
    constexpr int image_count = 400;
    int image_size = algorithm == CONV_TOEPLITZ ? 2 : 4;
    Workspace workspace = workspace_init(kernels, 1);
    Conv conv = init_conv_case(&workspace, (ConvCase){
                                               .backend = &CONV_BY_FILTERS_BACKEND,
                                               .algorithm = algorithm,
                                               .block_tile_count = image_count,
                                               .image_count = image_count,
                                               .input_shape = {.height = image_size,
                                                               .width = image_size,
                                                               .channel_count = MAX_PANEL_WIDTH},
                                               .output_channel_count = MAX_PANEL_WIDTH,
                                           });
    workspace_allocate(&workspace);
    FeatureMapShape output_shape = conv_get_output_shape(&conv);
    size_t input_pixel_count = (size_t)image_count * image_size * image_size;
    size_t output_pixel_count = (size_t)image_count * output_shape.height * output_shape.width;
    const void *gradient = create_single_channel_tensor(kernels, output_pixel_count, magnitude);
    static const float SCALES[MAX_PANEL_WIDTH] = {1};
    static const float ZEROS[MAX_PANEL_WIDTH] = {};
    ConvBackwardArgs args = {
        .input = {.data = create_single_channel_tensor(kernels, input_pixel_count, magnitude)},
        .output_gradient = {.gradient = gradient,
                            .output = gradient,
                            .gradient_scale = SCALES,
                            .output_scale = ZEROS,
                            .offset = ZEROS},
        .filters = ALLOCATE(float, conv_get_weight_count(&conv)),
        .input_gradient = ALLOCATE(float, input_pixel_count *MAX_PANEL_WIDTH),
        .filter_gradient = ALLOCATE(float, conv_get_weight_count(&conv)),
    };
    conv_backward(&workspace, &conv, image_count, &args);
    size_t center_tap = conv.spec.kernel_size * conv.spec.kernel_size / 2;
    double expected = (double)output_pixel_count * magnitude * magnitude;
    EXPECT_NEAR(args.filter_gradient[center_tap * FILTER_BLOCK_SIZE], expected, 2e-3 * expected);
    conv_deinit(&conv);
    workspace_deinit(&workspace);
}

TEST(int16_filter_gradient_with_coherent_tiles_does_not_overflow) {
    for (ConvAlgorithmId id = CONV_WINOGRAD_4_BALANCED; id < CONV_ALGORITHM_COUNT; id++) {
        check_coherent_filter_gradient(id, 0x1p-30F);
        check_coherent_filter_gradient(id, 0x1p30F);
    }
}

// Plans a 3x3 convolution with stride 1 for two workers.
static void expect_plan(Precision precision, int image_size, int channel_count, int batch_size,
                        const ConvBackend *expected_backend, const char *expected_algorithm) {
    Workspace workspace = workspace_init(kernels_get_for_isa(cpu_get_isa(), precision), 2);
    ConvSpec spec = {
        .input_shape = {.height = image_size, .width = image_size, .channel_count = channel_count},
        .output_channel_count = channel_count,
        .kernel_size = 3,
        .stride = 1,
        .batch_size = batch_size,
    };
    Conv conv = conv_init(&workspace, spec);
    assert_ptr_equal(conv.backend, expected_backend);
    assert_string_equal(conv_get_algorithm_name(&conv), expected_algorithm);
    conv_deinit(&conv);
    workspace_deinit(&workspace);
}

TEST(conv_init_selects_backend_and_algorithm_by_shape) {
    expect_plan(PRECISION_F32, 16, 64, 64, &CONV_BY_IMAGES_BACKEND, "winograd-4");
    expect_plan(PRECISION_BF16, 16, 64, 64, &CONV_BY_IMAGES_BACKEND, "winograd-2");
    expect_plan(PRECISION_INT16, 16, 64, 64, &CONV_BY_IMAGES_BACKEND, "winograd-4");
    // An unbalanced batch, large filters, and a feature map of one tile.
    expect_plan(PRECISION_F32, 64, 64, 1, &CONV_BY_FILTERS_BACKEND, "winograd-4");
    expect_plan(PRECISION_F32, 16, 256, 64, &CONV_BY_FILTERS_BACKEND, "winograd-4");
    expect_plan(PRECISION_F32, 2, 512, 64, &CONV_BY_FILTERS_BACKEND, "whole-map");
}

RUN_CASES(CASE(conv_with_every_algorithm_matches_reference), CASE(conv_on_onednn_matches_reference),
          CASE(conv_with_any_worker_count_gives_equal_results),
          CASE(conv_with_max_channel_count_matches_reference),
          CASE(int16_filter_gradient_with_coherent_tiles_does_not_overflow),
          CASE(conv_init_selects_backend_and_algorithm_by_shape))
