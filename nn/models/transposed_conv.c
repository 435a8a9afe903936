// A matrix product turns each input pixel into a patch of the output, [channel][y][x], and the
// overlapping patches are summed. The scratch memory holds the weight as the matrix
// [patch value][input channel], its gradient, and the patches of a group of images.
#include "nn/models/transposed_conv.h"

#include "core/base/memory.h"
#include "nn/kernels/kernels.h"

static constexpr int INPUT_CHANNEL_COUNT = TRANSPOSED_CONV_INPUT_CHANNEL_COUNT;
static_assert(INPUT_CHANNEL_COUNT % FILTER_BLOCK_SIZE == 0);
static constexpr size_t BLOCK_BYTES = FILTER_BLOCK_SIZE * sizeof(float);
static constexpr int KERNEL_SIZE = 4;
static constexpr int KERNEL_AREA = KERNEL_SIZE * KERNEL_SIZE;
static constexpr int STRIDE = 2;
static constexpr int PADDING = 1;
// The patches of this many input pixels are held at a time.
static constexpr int GROUP_PIXEL_COUNT = 1024;

static int get_patch_size(TransposedConv layer) {
    return layer.output_channel_count * KERNEL_AREA;
}

static int get_pixel_count(TransposedConv layer) {
    return layer.input_size * layer.input_size;
}

static int get_group_size(TransposedConv layer) {
    return CEIL_DIV(GROUP_PIXEL_COUNT, get_pixel_count(layer));
}

static size_t get_weight_count(TransposedConv layer) {
    return (size_t)get_patch_size(layer) * INPUT_CHANNEL_COUNT;
}

// The parameters store the weight as [input channel / block size][patch value][block size].
// `matrix_index` is the start of a block.
static size_t get_blocked_index(TransposedConv layer, size_t matrix_index) {
    return matrix_index % INPUT_CHANNEL_COUNT * get_patch_size(layer) +
           matrix_index / INPUT_CHANNEL_COUNT * FILTER_BLOCK_SIZE;
}

static Matrix unpack_weight(TransposedConv layer, const float *values, float *weight) {
    for (size_t i = 0; i < get_weight_count(layer); i += FILTER_BLOCK_SIZE) {
        memcpy(weight + i, values + layer.offset + get_blocked_index(layer, i), BLOCK_BYTES);
    }
    return (Matrix){
        .data = weight, .row_count = get_patch_size(layer), .column_count = INPUT_CHANNEL_COUNT};
}

TransposedConv transposed_conv_add(Parameters *parameters, const char *module, int input_size,
                                   int output_channel_count) {
    // Each output value sums a quarter of the kernel's positions.
    constexpr int FAN_IN = INPUT_CHANNEL_COUNT * KERNEL_AREA / (STRIDE * STRIDE);
    Parameter weight = {
        .name = "weight",
        .rank = 4,
        .shape = {INPUT_CHANNEL_COUNT, output_channel_count, KERNEL_SIZE, KERNEL_SIZE},
        .initializer = INITIALIZER_NORMAL,
        .init_scale = 1 / sqrtf(FAN_IN),
    };
    Parameter bias = {.name = "bias", .rank = 1, .shape = {output_channel_count}};
    size_t offset = parameters_add(parameters, module, weight);
    parameters_add(parameters, module, bias);
    return (TransposedConv){
        .input_size = input_size, .output_channel_count = output_channel_count, .offset = offset};
}

size_t transposed_conv_get_parameter_count(TransposedConv layer) {
    return get_weight_count(layer) + layer.output_channel_count;
}

size_t transposed_conv_get_output_count(TransposedConv layer) {
    return (size_t)STRIDE * STRIDE * get_pixel_count(layer) * layer.output_channel_count;
}

size_t transposed_conv_get_scratch_count(TransposedConv layer) {
    return 2 * get_weight_count(layer) +
           (size_t)get_group_size(layer) * get_pixel_count(layer) * get_patch_size(layer);
}

double transposed_conv_count_macs(TransposedConv layer) {
    return (double)get_pixel_count(layer) * (double)get_weight_count(layer);
}

// The offset in an image's output of `position` in the patch of input `pixel`; -1 in the padding.
static ptrdiff_t find_output_offset(TransposedConv layer, int pixel, int position) {
    int output_size = STRIDE * layer.input_size;
    int y = STRIDE * (pixel / layer.input_size) + position / KERNEL_SIZE - PADDING;
    int x = STRIDE * (pixel % layer.input_size) + position % KERNEL_SIZE - PADDING;
    if (y < 0 || y >= output_size || x < 0 || x >= output_size) {
        return -1;
    }
    return ((ptrdiff_t)y * output_size + x) * layer.output_channel_count;
}

static void sum_patches(TransposedConv layer, const float *patches, const float *bias,
                        float *output) {
    int channel_count = layer.output_channel_count;
    for (size_t i = 0; i < transposed_conv_get_output_count(layer); i += channel_count) {
        memcpy(output + i, bias, channel_count * sizeof(float));
    }
    for (int pixel = 0; pixel < get_pixel_count(layer); pixel++) {
        const float *patch = patches + (size_t)pixel * get_patch_size(layer);
        for (int position = 0; position < KERNEL_AREA; position++) {
            ptrdiff_t offset = find_output_offset(layer, pixel, position);
            for (int channel = 0; offset >= 0 && channel < channel_count; channel++) {
                output[offset + channel] += patch[channel * KERNEL_AREA + position];
            }
        }
    }
}

static void extract_patches(TransposedConv layer, const float *output, float *patches) {
    for (int pixel = 0; pixel < get_pixel_count(layer); pixel++) {
        float *patch = patches + (size_t)pixel * get_patch_size(layer);
        for (int position = 0; position < KERNEL_AREA; position++) {
            ptrdiff_t offset = find_output_offset(layer, pixel, position);
            for (int channel = 0; channel < layer.output_channel_count; channel++) {
                patch[channel * KERNEL_AREA + position] = offset < 0 ? 0 : output[offset + channel];
            }
        }
    }
}

// The input pixels of `image_count` images from `first_image` on.
static Matrix get_pixels(TransposedConv layer, const float *input, int first_image,
                         int image_count) {
    return (Matrix){.data =
                        input + (size_t)first_image * get_pixel_count(layer) * INPUT_CHANNEL_COUNT,
                    .row_count = image_count * get_pixel_count(layer),
                    .column_count = INPUT_CHANNEL_COUNT};
}

void transposed_conv_forward(TransposedConv layer, const float *values, const float *input,
                             int image_count, float *scratch, float *output) {
    const float *bias = values + layer.offset + get_weight_count(layer);
    size_t patch_value_count = (size_t)get_pixel_count(layer) * get_patch_size(layer);
    Matrix weight = unpack_weight(layer, values, scratch);
    float *patches = scratch + 2 * get_weight_count(layer);
    for (int first = 0; first < image_count; first += get_group_size(layer)) {
        int group_size = MIN(get_group_size(layer), image_count - first);
        matrix_multiply(get_pixels(layer, input, first, group_size), weight, MULTIPLY_A_BT,
                        patches);
#pragma omp parallel for
        for (int i = 0; i < group_size; i++) {
            sum_patches(layer, patches + i * patch_value_count, bias,
                        output + (first + i) * transposed_conv_get_output_count(layer));
        }
    }
}

void transposed_conv_backward(TransposedConv layer, const float *values,
                              const LinearBackwardArgs *args, float *scratch,
                              GradientCallback callback) {
    size_t output_count = transposed_conv_get_output_count(layer);
    size_t patch_value_count = (size_t)get_pixel_count(layer) * get_patch_size(layer);
    size_t parameter_count = transposed_conv_get_parameter_count(layer);
    Matrix weight = unpack_weight(layer, values, scratch);
    float *weight_gradient = scratch + get_weight_count(layer);
    float *patch_values = scratch + 2 * get_weight_count(layer);
    memset(weight_gradient, 0, get_weight_count(layer) * sizeof(float));
    for (int first = 0; first < args->row_count; first += get_group_size(layer)) {
        int group_size = MIN(get_group_size(layer), args->row_count - first);
#pragma omp parallel for
        for (int i = 0; i < group_size; i++) {
            extract_patches(layer, args->output_gradient + (first + i) * output_count,
                            patch_values + i * patch_value_count);
        }
        Matrix pixels = get_pixels(layer, args->input, first, group_size);
        Matrix patches = {.data = patch_values,
                          .row_count = pixels.row_count,
                          .column_count = get_patch_size(layer)};
        matrix_multiply(patches, weight, MULTIPLY_AB,
                        args->input_gradient + (pixels.data - args->input));
        matrix_multiply(patches, pixels, MULTIPLY_AT_B | MULTIPLY_ACCUMULATE, weight_gradient);
    }
    for (size_t i = 0; i < get_weight_count(layer); i += FILTER_BLOCK_SIZE) {
        memcpy(args->parameter_gradient + get_blocked_index(layer, i), weight_gradient + i,
               BLOCK_BYTES);
    }
    float *bias_gradient = args->parameter_gradient + get_weight_count(layer);
    memset(bias_gradient, 0, layer.output_channel_count * sizeof(float));
    for (size_t i = 0; i < args->row_count * output_count; i += layer.output_channel_count) {
#pragma omp simd
        for (int channel = 0; channel < layer.output_channel_count; channel++) {
            bias_gradient[channel] += args->output_gradient[i + channel];
        }
    }
    callback.on_gradient(callback.context, layer.offset, args->parameter_gradient, parameter_count);
}
