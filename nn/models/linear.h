// A trainable fully connected layer: output = input * transpose(weight) + bias.
#pragma once

#include "nn/math/matrix.h"
#include "nn/models/parameters.h"

// A view into a flat array of parameter values, which each function takes as `values`.
typedef struct {
    int input_count;
    int output_count;
    size_t offset; // of the weight, output_count x input_count; the bias follows it
} Linear;

// With `weight_stddev` 0, the layer is initialized as torch.nn.Linear is. Otherwise the weight is
// normal and the bias is 0.
Linear linear_add(Parameters *parameters, const char *module, int input_count, int output_count,
                  float weight_stddev);
size_t linear_get_parameter_count(Linear layer);
size_t linear_get_bias_offset(Linear layer);
Matrix linear_get_weight(Linear layer, const float *values);

void linear_forward(Linear layer, const float *values, const float *input, int row_count,
                    float *output);
void linear_compute_input_gradient(Linear layer, const float *values, const float *output_gradient,
                                   int row_count, float *input_gradient);
// Writes linear_get_parameter_count values: the weight's gradient, then the bias's.
void linear_compute_parameter_gradient(Linear layer, const float *input,
                                       const float *output_gradient, int row_count,
                                       float *parameter_gradient);

typedef struct [[gnu::designated_init]] {
    const float *input;
    const float *output_gradient;
    int row_count;
    float *input_gradient;
    float *parameter_gradient; // scratch for linear_get_parameter_count values
} LinearBackwardArgs;

// Computes both gradients, and then passes that of the parameters to `callback`.
void linear_backward(Linear layer, const float *values, const LinearBackwardArgs *args,
                     GradientCallback callback);
