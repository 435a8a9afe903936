// The elementwise operations that are fused into a convolution's loads and stores. Each handles one
// vector of channels, which starts at `channel`.
#pragma once

#include "nn/kernels/element.h"

ALWAYS_INLINE FloatVector apply_affine(ChannelAffine affine, int channel, FloatVector x) {
    return x * vec_load(affine.scale + channel) + vec_load(affine.shift + channel);
}

// The formula of BatchNormGradient.
ALWAYS_INLINE FloatVector compute_output_gradient(const BatchNormGradient *source, int channel,
                                                  FloatVector gradient, FloatVector output) {
    return vec_load(source->offset + channel) + vec_load(source->output_scale + channel) * output +
           vec_load(source->gradient_scale + channel) * gradient;
}

// The epilogue of ConvOutput. In training it adds y and y² to `moments`.
ALWAYS_INLINE void store_conv_output(const ConvOutput *output, size_t index, int channel,
                                     FloatVector y, FloatVector moments[2]) {
    if (output->batch_norm.scale) {
        y = apply_affine(output->batch_norm, channel, y);
        if (output->residual) {
            y += tensor_load(output->residual, index);
        }
        if (output->apply_relu) {
            y = vec_apply_relu(y);
        }
    } else {
        moments[0] += y;
        moments[1] += y * y;
    }
    tensor_store(output->data, index, y);
}
