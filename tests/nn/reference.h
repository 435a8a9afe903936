// Direct f64 implementations of the operators, and assertions that compare tensors with them.
#pragma once

#include <string.h>

#include "nn/ops/feature_map.h"
#include "tests/support/kernel_tables.h"

// A tensor of elements, and the same values in f64.
typedef struct {
    void *elements;
    double *values;
} TestTensor;

// A bf16 value is the high half of a little-endian f32.
static inline float *convert_elements_to_floats(const Kernels *kernels, const void *elements,
                                                size_t count) {
    size_t element_bytes = kernels->element_bytes;
    float *values = ALLOCATE(float, count);
    for (size_t i = 0; i < count; i++) {
        memcpy((char *)&values[i + 1] - element_bytes, (const char *)elements + i * element_bytes,
               element_bytes);
    }
    return values;
}

static inline double *convert_floats_to_doubles(const float *values, size_t count) {
    double *doubles = ALLOCATE(double, count);
    for (size_t i = 0; i < count; i++) {
        doubles[i] = values[i];
    }
    return doubles;
}

static inline TestTensor create_random_tensor(const Kernels *kernels, Rng *rng, size_t count) {
    size_t byte_count = count * kernels->element_bytes;
    void *elements = ALLOCATE(char, byte_count);
    kernels->convert_to_elements(create_random_floats(rng, count), count, elements);
    const float *rounded_values = convert_elements_to_floats(kernels, elements, count);
    return (TestTensor){.elements = elements,
                        .values = convert_floats_to_doubles(rounded_values, count)};
}

static inline ChannelAffine create_random_affine(Rng *rng, int channel_count) {
    const float *scale = create_random_floats(rng, channel_count);
    const float *shift = create_random_floats(rng, channel_count);
    return (ChannelAffine){.scale = scale, .shift = shift};
}

// Relative to a tensor's largest magnitude. bf16 has 8 significant bits, and rounds operands as
// well as results.
static inline double get_tolerance(const Kernels *kernels) {
    return kernels->element_bytes == sizeof(float) ? 2e-5 : 2e-2;
}

#define EXPECT_FLOATS(kernels, actual, expected, count)                                            \
    EXPECT(compute_relative_error(actual, expected, count) < get_tolerance(kernels),               \
           "%s: %s has relative error %g", (kernels)->name, #actual,                               \
           compute_relative_error(actual, expected, count))
#define EXPECT_ELEMENTS(kernels, actual, expected, count)                                          \
    EXPECT_FLOATS(kernels, convert_elements_to_floats(kernels, actual, count), expected, count)

// The results are added to `output` and, if output_gradient is given, to the other two gradients.
typedef struct [[gnu::designated_init]] {
    int image_count;
    int kernel_size;
    int stride;
    FeatureMapShape input_shape;
    FeatureMapShape output_shape;
    const double *input;
    const float *filters; // in the blocked master layout
    double *output;
    const double *output_gradient;
    double *input_gradient;
    double *filter_gradient;
} ReferenceConv;

// Handles one tap of the filters for one pair of pixels, which are given by their offsets.
static inline void apply_reference_tap(const ReferenceConv *conv, size_t tap, size_t input_offset,
                                       size_t output_offset) {
    size_t kernel_area = (size_t)conv->kernel_size * conv->kernel_size;
    size_t input_channel_count = conv->input_shape.channel_count;
    for (size_t i = 0; i < input_channel_count; i++) {
        for (size_t j = 0; j < (size_t)conv->output_shape.channel_count; j++) {
            size_t block_row = j / FILTER_BLOCK_SIZE * input_channel_count + i;
            size_t weight_index =
                (block_row * kernel_area + tap) * FILTER_BLOCK_SIZE + j % FILTER_BLOCK_SIZE;
            double input = conv->input[input_offset + i];
            conv->output[output_offset + j] += input * conv->filters[weight_index];
            if (conv->output_gradient) {
                double gradient = conv->output_gradient[output_offset + j];
                conv->input_gradient[input_offset + i] += gradient * conv->filters[weight_index];
                conv->filter_gradient[weight_index] += gradient * input;
            }
        }
    }
}

static inline void compute_reference_conv(const ReferenceConv *conv) {
    FeatureMapShape input_shape = conv->input_shape;
    FeatureMapShape output_shape = conv->output_shape;
    int padding = conv->kernel_size / 2;
    int pixel_count = conv->image_count * output_shape.height * output_shape.width;
    for (int pixel = 0; pixel < pixel_count; pixel++) {
        size_t image_index = pixel / output_shape.width / output_shape.height;
        int top = pixel / output_shape.width % output_shape.height * conv->stride - padding;
        int left = pixel % output_shape.width * conv->stride - padding;
        for (int tap = 0; tap < conv->kernel_size * conv->kernel_size; tap++) {
            int y = top + tap / conv->kernel_size;
            int x = left + tap % conv->kernel_size;
            if (y < 0 || y >= input_shape.height || x < 0 || x >= input_shape.width) {
                continue;
            }
            size_t input_pixel = (image_index * input_shape.height + y) * input_shape.width + x;
            apply_reference_tap(conv, tap, input_pixel * input_shape.channel_count,
                                (size_t)pixel * output_shape.channel_count);
        }
    }
}

// affine(input) + residual, followed by a ReLU if `apply_relu`. `residual` may be nullptr.
static inline double *compute_reference_epilogue(const double *input, ChannelAffine affine,
                                                 const double *residual, bool apply_relu,
                                                 size_t count, int channel_count) {
    double *output = ALLOCATE(double, count);
    for (size_t i = 0; i < count; i++) {
        size_t channel = i % channel_count;
        double value = input[i];
        if (affine.scale) {
            value = value * affine.scale[channel] + affine.shift[channel];
        }
        if (residual) {
            value += residual[i];
        }
        output[i] = apply_relu ? fmax(value, 0) : value;
    }
    return output;
}

// The formula of BatchNormGradient, with `gradient` and `output` in place of its tensors.
static inline double *compute_reference_output_gradient(BatchNormGradient coefficients,
                                                        const double *gradient,
                                                        const double *output, size_t count,
                                                        int channel_count) {
    double *result = ALLOCATE(double, count);
    for (size_t i = 0; i < count; i++) {
        size_t channel = i % channel_count;
        result[i] = coefficients.gradient_scale[channel] * gradient[i] +
                    coefficients.output_scale[channel] * output[i] + coefficients.offset[channel];
    }
    return result;
}

// `moments` must be the [sum, sum of squares][channel] of `values`.
static inline void expect_moments(const Kernels *kernels, const double *moments,
                                  const double *values, size_t count, int channel_count) {
    double *expected_sums = ALLOCATE(double, channel_count);
    double *expected_square_sums = ALLOCATE(double, channel_count);
    for (size_t i = 0; i < count; i++) {
        expected_sums[i % channel_count] += values[i];
        expected_square_sums[i % channel_count] += values[i] * values[i];
    }
    float *sums = ALLOCATE(float, channel_count);
    float *square_sums = ALLOCATE(float, channel_count);
    for (int channel = 0; channel < channel_count; channel++) {
        sums[channel] = (float)moments[channel];
        square_sums[channel] = (float)moments[channel_count + channel];
    }
    EXPECT_FLOATS(kernels, sums, expected_sums, channel_count);
    EXPECT_FLOATS(kernels, square_sums, expected_square_sums, channel_count);
}
