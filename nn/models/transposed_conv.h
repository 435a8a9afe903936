// A trainable transposed convolution that doubles the size of square NHWC maps, as
// torch.nn.ConvTranspose2d(64, output_channel_count, kernel_size=4, stride=2, padding=1).
#pragma once

#include "nn/models/linear.h"

constexpr int TRANSPOSED_CONV_INPUT_CHANNEL_COUNT = 64;

// A view into a flat array of parameter values, like a Linear.
typedef struct {
    int input_size;
    int output_channel_count;
    size_t offset; // of the weight; the bias follows it
} TransposedConv;

TransposedConv transposed_conv_add(Parameters *parameters, const char *module, int input_size,
                                   int output_channel_count);
size_t transposed_conv_get_parameter_count(TransposedConv layer);
// The values of one image's output.
size_t transposed_conv_get_output_count(TransposedConv layer);
// The values of `scratch` below.
size_t transposed_conv_get_scratch_count(TransposedConv layer);
// Of one image's forward pass.
double transposed_conv_count_macs(TransposedConv layer);

void transposed_conv_forward(TransposedConv layer, const float *values, const float *input,
                             int image_count, float *scratch, float *output);
// `args->row_count` counts images.
void transposed_conv_backward(TransposedConv layer, const float *values,
                              const LinearBackwardArgs *args, float *scratch,
                              GradientCallback callback);
