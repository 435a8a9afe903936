// A pass of a convolution or of a dense layer as a oneDNN primitive, for versions 2 and 3.
#pragma once

#include <stddef.h>

#include "core/base/memory.h"

typedef enum {
    ONEDNN_DENSE,
    ONEDNN_CONV_FORWARD,
    ONEDNN_CONV_INPUT_GRADIENT,
    ONEDNN_CONV_FILTER_GRADIENT,
} OnednnPass;

// Tensors are NHWC. A convolution's weights are in the master layout of nn/kernels/kernels.h, and a
// dense layer's are output channels x input channels. The result of a pass is always f32.
typedef struct [[gnu::designated_init]] {
    OnednnPass pass;
    bool has_bf16_operands;
    int batch_size;
    int input_channel_count;
    int output_channel_count;
    // For a convolution, whose padding is kernel_size / 2.
    int input_height;
    int input_width;
    int kernel_size;
    int stride;
} OnednnLayerSpec;

typedef struct OnednnLayer OnednnLayer;

// A dense layer runs on the calling thread, and a convolution on all threads.
OnednnLayer *onednn_layer_create(OnednnLayerSpec spec);
void onednn_layer_destroy(OnednnLayer *layer);

// The primitive has its own layout for the weights, or for their gradient.
size_t onednn_layer_get_packed_bytes(const OnednnLayer *layer);
size_t onednn_layer_get_scratch_bytes(const OnednnLayer *layer);
void onednn_layer_pack_weights(const OnednnLayer *layer, const float *weights, void *packed);
void onednn_layer_unpack_gradient(const OnednnLayer *layer, const void *packed, float *gradient);

// In a backward pass, each member may be the gradient of its tensor. The pass writes one of them.
typedef struct [[gnu::designated_init]] {
    const void *input;
    const void *packed_weights;
    const void *output;
    void *scratch;
} OnednnTensors;

// Threads may run one layer concurrently, each with its own scratch memory.
void onednn_layer_run(const OnednnLayer *layer, OnednnTensors tensors);
