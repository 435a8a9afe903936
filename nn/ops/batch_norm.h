// Batch normalization of feature maps. It makes no pass over a tensor itself: the adjacent
// operators compute the per-channel sums that it needs, and apply the coefficients that it derives
// from them.
#pragma once

#include "nn/ops/workspace.h"

// The caller sets channel_count. The results of the functions below point into this struct.
typedef struct {
    int channel_count;
    double sample_count; // per channel, in the latest batch
    double mean[MAX_CHANNEL_COUNT];
    double inverse_stddev[MAX_CHANNEL_COUNT];
    float scale[MAX_CHANNEL_COUNT];
    float shift[MAX_CHANNEL_COUNT];
    float gradient_output_scale[MAX_CHANNEL_COUNT];
    float gradient_offset[MAX_CHANNEL_COUNT];
} BatchNorm;

typedef struct {
    const float *weight;
    const float *bias;
    float *running_mean;
    float *running_variance;
} BatchNormParameters;

// `moments` is the batch's [sum, sum of squares][channel]. Also updates the running statistics, as
// PyTorch does.
ChannelAffine batch_norm_use_batch_statistics(BatchNorm *norm, BatchNormParameters parameters,
                                              const double *moments, double sample_count);
ChannelAffine batch_norm_use_running_statistics(BatchNorm *norm, BatchNormParameters parameters);
// The result of the latest of the two calls above.
ChannelAffine batch_norm_get_affine(const BatchNorm *norm);

// `gradient_sums` and `product_sums` are the per-channel sums of output_gradient and of
// output_gradient * input. Writes [weight, bias][channel] to `parameter_gradients`, and returns the
// formula of the input's gradient.
BatchNormGradient batch_norm_backward(BatchNorm *norm, const double *gradient_sums,
                                      const double *product_sums, const void *output_gradient,
                                      const void *input, float *parameter_gradients);
