// The whole ResNet. The Python oracles compare ResNet-18 with PyTorch's.
#include "nn/objectives/classifier.h"
#include "tests/support/support.h"

static constexpr int IMAGE_SIZE = 16;
static constexpr int CHANNEL_COUNT = 3;
static constexpr int CLASS_COUNT = 3;
static constexpr int IMAGE_COUNT = 37;
static constexpr int LABELS[IMAGE_COUNT] = {1, 2, 1};
static constexpr Rng DROPOUT_STREAMS[IMAGE_COUNT] = {};

// Exercises the loops over a block's layers and over a stage's blocks.
static const ResNetBlockType THREE_CONV_BLOCK = {
    .branch_length = 3,
    .branch = {{.kernel_size = 3, .channel_multiplier = 1, .is_strided = true},
               {.kernel_size = 3, .channel_multiplier = 1},
               {.kernel_size = 3, .channel_multiplier = 1}},
};
static const ResNetSpec CUSTOM_SPEC = {
    .name = "custom", .block_type = &THREE_CONV_BLOCK, .depths = {1, 2, 1, 1}};

static ResNetShape get_shape(const ResNetSpec *spec, Precision precision) {
    return (ResNetShape){
        .spec = spec,
        .stem = STEM_POOLED,
        .image_size = IMAGE_SIZE,
        .channel_count = CHANNEL_COUNT,
        .batch_size = IMAGE_COUNT,
        .kernels = kernels_get_for_isa(cpu_get_isa(), precision),
    };
}

// With initialized parameters and a batch of random images.
static Classifier *create_classifier(const ResNetSpec *spec, Precision precision) {
    Classifier *classifier = classifier_create(get_shape(spec, precision), CLASS_COUNT, 0.5F);
    parameters_initialize_values(&classifier->backbone.parameters, rng_create(1));
    Rng rng = rng_create(3);
    rng_fill_normal(&rng, classifier->backbone.images,
                    (int64_t)IMAGE_COUNT * IMAGE_SIZE * IMAGE_SIZE * CHANNEL_COUNT, 1);
    return classifier;
}

static void copy_gradient(void *context, size_t offset, const float *gradient, size_t value_count) {
    memcpy((float *)context + offset, gradient, value_count * sizeof(float));
}

// Returns the loss.
static double compute_gradient(Classifier *classifier, float *gradient) {
    classifier_forward(classifier, IMAGE_COUNT, DROPOUT_STREAMS);
    return classifier_backward(
        classifier, IMAGE_COUNT, LABELS,
        (GradientCallback){.on_gradient = copy_gradient, .context = gradient});
}

static double compute_dot_product(const float *left, const float *right, size_t value_count) {
    double sum = 0;
    for (size_t i = 0; i < value_count; i++) {
        sum += (double)left[i] * right[i];
    }
    return sum;
}

static double compute_cosine(const float *left, const float *right, size_t value_count) {
    double squared_norms = compute_dot_product(left, left, value_count) *
                           compute_dot_product(right, right, value_count);
    return compute_dot_product(left, right, value_count) / sqrt(squared_norms);
}

// The gradient of one training step, and the features from inference after it.
typedef struct {
    float *gradient;
    size_t parameter_count;
    float *features;
    size_t feature_count;
} StepOutputs;

static StepOutputs compute_step_outputs(Precision precision, int thread_count) {
    set_thread_count(thread_count);
    Classifier *classifier = create_classifier(&RESNET_18, precision);
    const Backbone *backbone = &classifier->backbone;
    StepOutputs outputs = {
        .parameter_count = backbone->parameters.value_count,
        .feature_count = (size_t)IMAGE_COUNT * backbone->feature_count,
    };
    outputs.gradient = ALLOCATE(float, outputs.parameter_count);
    outputs.features = ALLOCATE(float, outputs.feature_count);
    compute_gradient(classifier, outputs.gradient);
    resnet_infer(backbone->resnet, backbone->images, IMAGE_COUNT, outputs.features);
    classifier_destroy(classifier);
    return outputs;
}

// The tolerances are on 1 - cosine. Measured in bf16: 0.049 to 0.052 for the gradient, depending on
// the instruction set, and 1.2e-4 for the features.
TEST(resnet_with_any_thread_count_or_precision_matches_single_threaded_f32) {
    static const struct {
        Precision precision;
        int thread_count;
        double gradient_tolerance;
        double feature_tolerance;
    } CASES[] = {
        {.precision = PRECISION_F32,
         .thread_count = 3,
         .gradient_tolerance = 1e-4,
         .feature_tolerance = 1e-9},
        {.precision = PRECISION_F32,
         .thread_count = 7,
         .gradient_tolerance = 1e-4,
         .feature_tolerance = 1e-9},
        {.precision = PRECISION_F32,
         .thread_count = 32,
         .gradient_tolerance = 1e-4,
         .feature_tolerance = 1e-9},
        {.precision = PRECISION_BF16,
         .thread_count = 2,
         .gradient_tolerance = 0.065,
         .feature_tolerance = 1.6e-4},
        {.precision = PRECISION_INT16,
         .thread_count = 2,
         .gradient_tolerance = 0.065,
         .feature_tolerance = 1.6e-4},
    };
    StepOutputs expected = compute_step_outputs(PRECISION_F32, 1);
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        StepOutputs actual = compute_step_outputs(CASES[i].precision, CASES[i].thread_count);
        EXPECT_NEAR(compute_cosine(actual.gradient, expected.gradient, expected.parameter_count), 1,
                    CASES[i].gradient_tolerance);
        EXPECT_NEAR(compute_cosine(actual.features, expected.features, expected.feature_count), 1,
                    CASES[i].feature_tolerance);
    }
}

static void add_scaled_gradient(Parameters *parameters, const Parameter *tensor,
                                const float *gradient, double scale) {
    for (size_t i = tensor->offset; i < tensor->offset + tensor->element_count; i++) {
        parameters->values[i] += (float)(scale * gradient[i]);
    }
}

// Along a tensor's gradient g, the loss's derivative is |g|^2.
TEST(resnet_with_custom_spec_has_gradient_matching_finite_differences) {
    constexpr double EXPECTED_LOSS_CHANGE = 2e-3;
    Classifier *classifier = create_classifier(&CUSTOM_SPEC, PRECISION_F32);
    Parameters *parameters = &classifier->backbone.parameters;
    float *gradient = ALLOCATE(float, parameters->value_count);
    float *unused_gradient = ALLOCATE(float, parameters->value_count);
    compute_gradient(classifier, gradient);
    for (int i = 0; i < parameters->tensor_count; i++) {
        const Parameter *tensor = &parameters->tensors[i];
        if (tensor->rank != 4) {
            continue;
        }
        const float *direction = gradient + tensor->offset;
        double step = EXPECTED_LOSS_CHANGE / 2 /
                      compute_dot_product(direction, direction, tensor->element_count);
        add_scaled_gradient(parameters, tensor, gradient, step);
        double upper_loss = compute_gradient(classifier, unused_gradient);
        add_scaled_gradient(parameters, tensor, gradient, -2 * step);
        double lower_loss = compute_gradient(classifier, unused_gradient);
        add_scaled_gradient(parameters, tensor, gradient, step);
        double ratio = (upper_loss - lower_loss) / EXPECTED_LOSS_CHANGE;
        EXPECT(fabs(ratio - 1) < 0.03, "%s: the loss changes by %.3f times the prediction",
               tensor->name, ratio);
    }
    classifier_destroy(classifier);
}

// Repeating a batch makes the running statistics converge to its own. Only the running variance's
// Bessel correction remains, which is a few percent in the last stage.
TEST(resnet_with_custom_spec_infers_its_training_features) {
    constexpr int REPEAT_COUNT = 80;
    Classifier *classifier = create_classifier(&CUSTOM_SPEC, PRECISION_F32);
    const Backbone *backbone = &classifier->backbone;
    size_t feature_count = (size_t)IMAGE_COUNT * backbone->feature_count;
    float *actual = ALLOCATE(float, feature_count);
    for (int i = 0; i < REPEAT_COUNT; i++) {
        resnet_forward(backbone->resnet, backbone->images, IMAGE_COUNT, backbone->features);
    }
    resnet_infer(backbone->resnet, backbone->images, IMAGE_COUNT, actual);
    EXPECT_NEAR(compute_cosine(actual, backbone->features, feature_count), 1, 2e-3);
    classifier_destroy(classifier);
}

TEST(resnet_18_at_imagenet_size_has_torchvision_counts) {
    ResNetShape shape = get_shape(&RESNET_18, PRECISION_F32);
    shape.stem = STEM_IMAGENET;
    shape.image_size = 224;
    shape.batch_size = 1;
    Parameters parameters = {};
    ResNet *resnet = resnet_create(&parameters, shape);
    double mac_count = 0;
    double direct_mac_count = 0;
    for (int i = 0; i < resnet_get_layer_count(resnet); i++) {
        mac_count += resnet_get_layer_profile(resnet, i).mac_count;
        direct_mac_count += resnet_get_layer_profile(resnet, i).direct_mac_count;
    }
    assert_int_equal(resnet_get_layer_count(resnet), 20);
    assert_int_equal(resnet_get_feature_count(&RESNET_18), 512);
    // Without the head, and with 9,600 running statistics.
    assert_int_equal(parameters.value_count, 11'176'512 + 9'600);
    EXPECT_NEAR(direct_mac_count, 1.814e9, 1e6);
    EXPECT_NEAR(resnet_count_macs(shape), mac_count, 0);
    resnet_destroy(resnet);
    parameters_deinit(&parameters);
}

TEST(stem_name_is_parsed_only_if_known) {
    StemKind stem = STEM_POOLED;
    for (StemKind expected = STEM_POOLED; expected <= STEM_IMAGENET; expected++) {
        ASSERT_SUCCESS(stem_parse_name(stem_get_name(expected), &stem, &error));
        assert_int_equal(stem, expected);
    }
    assert_string_equal(STEM_CHOICES,
                        FORMAT("%s|%s|%s", stem_get_name(STEM_POOLED), stem_get_name(STEM_FULL),
                               stem_get_name(STEM_IMAGENET)));
    assert_false(stem_parse_name("poolex", &stem, &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
}

RUN_CASES(CASE(resnet_with_any_thread_count_or_precision_matches_single_threaded_f32),
          CASE(resnet_with_custom_spec_has_gradient_matching_finite_differences),
          CASE(resnet_with_custom_spec_infers_its_training_features),
          CASE(resnet_18_at_imagenet_size_has_torchvision_counts),
          CASE(stem_name_is_parsed_only_if_known))
