#include "nn/models/linear.h"

#include <math.h>

Linear linear_add(Parameters *parameters, const char *module, int input_count, int output_count,
                  float weight_stddev) {
    Parameter weight = {.name = "weight", .rank = 2, .shape = {output_count, input_count}};
    Parameter bias = {.name = "bias", .rank = 1, .shape = {output_count}};
    if (weight_stddev > 0) {
        weight.initializer = INITIALIZER_NORMAL;
        weight.init_scale = weight_stddev;
        bias.initializer = INITIALIZER_ZEROS;
    } else {
        weight.initializer = INITIALIZER_UNIFORM;
        weight.init_scale = 1 / sqrtf((float)input_count);
        bias.initializer = INITIALIZER_UNIFORM;
        bias.init_scale = weight.init_scale;
    }
    size_t offset = parameters_add(parameters, module, weight);
    parameters_add(parameters, module, bias);
    return (Linear){.input_count = input_count, .output_count = output_count, .offset = offset};
}

static size_t get_weight_count(Linear layer) {
    return (size_t)layer.output_count * layer.input_count;
}

size_t linear_get_parameter_count(Linear layer) {
    return get_weight_count(layer) + layer.output_count;
}

size_t linear_get_bias_offset(Linear layer) {
    return layer.offset + get_weight_count(layer);
}

Matrix linear_get_weight(Linear layer, const float *values) {
    return (Matrix){.data = values + layer.offset,
                    .row_count = layer.output_count,
                    .column_count = layer.input_count};
}

void linear_forward(Linear layer, const float *values, const float *input, int row_count,
                    float *output) {
    const float *bias = values + linear_get_bias_offset(layer);
    for (size_t i = 0; i < (size_t)row_count; i++) {
        memcpy(output + i * layer.output_count, bias, layer.output_count * sizeof(float));
    }
    Matrix inputs = {.data = input, .row_count = row_count, .column_count = layer.input_count};
    matrix_multiply(inputs, linear_get_weight(layer, values), MULTIPLY_A_BT | MULTIPLY_ACCUMULATE,
                    output);
}

void linear_compute_input_gradient(Linear layer, const float *values, const float *output_gradient,
                                   int row_count, float *input_gradient) {
    Matrix gradients = {
        .data = output_gradient, .row_count = row_count, .column_count = layer.output_count};
    matrix_multiply(gradients, linear_get_weight(layer, values), MULTIPLY_AB, input_gradient);
}

void linear_compute_parameter_gradient(Linear layer, const float *input,
                                       const float *output_gradient, int row_count,
                                       float *parameter_gradient) {
    Matrix gradients = {
        .data = output_gradient, .row_count = row_count, .column_count = layer.output_count};
    Matrix inputs = {.data = input, .row_count = row_count, .column_count = layer.input_count};
    matrix_multiply(gradients, inputs, MULTIPLY_AT_B, parameter_gradient);

    float *bias_gradient = parameter_gradient + get_weight_count(layer);
    memset(bias_gradient, 0, layer.output_count * sizeof(float));
    for (size_t i = 0; i < (size_t)row_count; i++) {
#pragma omp simd
        for (int j = 0; j < layer.output_count; j++) {
            bias_gradient[j] += output_gradient[i * layer.output_count + j];
        }
    }
}

void linear_backward(Linear layer, const float *values, const LinearBackwardArgs *args,
                     GradientCallback callback) {
    // The input gradient comes first, because the callback may update the weight.
    linear_compute_input_gradient(layer, values, args->output_gradient, args->row_count,
                                  args->input_gradient);
    linear_compute_parameter_gradient(layer, args->input, args->output_gradient, args->row_count,
                                      args->parameter_gradient);
    callback.on_gradient(callback.context, layer.offset, args->parameter_gradient,
                         linear_get_parameter_count(layer));
}
