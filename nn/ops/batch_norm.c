#include "nn/ops/batch_norm.h"

#include <math.h>

// PyTorch's defaults.
constexpr double EPSILON = 1e-5;
constexpr double MOMENTUM = 0.1;

static void set_channel_statistics(BatchNorm *norm, BatchNormParameters parameters, int channel,
                                   double mean, double variance) {
    norm->mean[channel] = mean;
    norm->inverse_stddev[channel] = 1 / sqrt(variance + EPSILON);
    double scale = parameters.weight[channel] * norm->inverse_stddev[channel];
    norm->scale[channel] = (float)scale;
    norm->shift[channel] = (float)(parameters.bias[channel] - mean * scale);
}

static void update_running_average(float *average, double value) {
    *average += (float)(MOMENTUM * (value - *average));
}

ChannelAffine batch_norm_get_affine(const BatchNorm *norm) {
    return (ChannelAffine){.scale = norm->scale, .shift = norm->shift};
}

ChannelAffine batch_norm_use_batch_statistics(BatchNorm *norm, BatchNormParameters parameters,
                                              const double *moments, double sample_count) {
    norm->sample_count = sample_count;
    for (int channel = 0; channel < norm->channel_count; channel++) {
        double mean = moments[channel] / sample_count;
        double variance = moments[norm->channel_count + channel] / sample_count - mean * mean;
        if (variance < 0) { // from rounding; fmax would also discard a NaN
            variance = 0;
        }
        set_channel_statistics(norm, parameters, channel, mean, variance);
        double unbiased_variance = variance * sample_count / fmax(sample_count - 1, 1);
        update_running_average(&parameters.running_mean[channel], mean);
        update_running_average(&parameters.running_variance[channel], unbiased_variance);
    }
    return batch_norm_get_affine(norm);
}

ChannelAffine batch_norm_use_running_statistics(BatchNorm *norm, BatchNormParameters parameters) {
    for (int channel = 0; channel < norm->channel_count; channel++) {
        set_channel_statistics(norm, parameters, channel, parameters.running_mean[channel],
                               parameters.running_variance[channel]);
    }
    return batch_norm_get_affine(norm);
}

// With g the output's gradient and z the standardized input, the input's gradient is
// scale * (g - mean(g) - z * mean(g * z)), which is affine in g and in the input.
BatchNormGradient batch_norm_backward(BatchNorm *norm, const double *gradient_sums,
                                      const double *product_sums, const void *output_gradient,
                                      const void *input, float *parameter_gradients) {
    for (int channel = 0; channel < norm->channel_count; channel++) {
        double mean = norm->mean[channel];
        double inverse_stddev = norm->inverse_stddev[channel];
        float scale = norm->scale[channel];
        double bias_gradient = gradient_sums[channel];
        double weight_gradient = (product_sums[channel] - mean * bias_gradient) * inverse_stddev;
        double input_scale = -scale * weight_gradient * inverse_stddev / norm->sample_count;
        norm->gradient_output_scale[channel] = (float)input_scale;
        norm->gradient_offset[channel] =
            (float)(-scale * bias_gradient / norm->sample_count - input_scale * mean);
        parameter_gradients[channel] = (float)weight_gradient;
        parameter_gradients[norm->channel_count + channel] = (float)bias_gradient;
    }
    return (BatchNormGradient){
        .gradient = output_gradient,
        .output = input,
        .gradient_scale = norm->scale,
        .output_scale = norm->gradient_output_scale,
        .offset = norm->gradient_offset,
    };
}
