// The ReLU of a head's f32 values, in place. activation.h has that of a backbone's feature maps.
#pragma once

#include <stddef.h>

void relu_forward(float *values, size_t value_count);
// `outputs` are the results of relu_forward.
void relu_backward(const float *outputs, float *gradients, size_t value_count);
