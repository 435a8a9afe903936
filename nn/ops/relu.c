#include "nn/ops/relu.h"

static constexpr size_t MAX_SERIAL_VALUE_COUNT = 1 << 18;

void relu_forward(float *values, size_t value_count) {
#pragma omp parallel for simd if (parallel : value_count > MAX_SERIAL_VALUE_COUNT)
    for (size_t i = 0; i < value_count; i++) {
        values[i] = values[i] < 0 ? 0 : values[i];
    }
}

void relu_backward(const float *outputs, float *gradients, size_t value_count) {
#pragma omp parallel for simd if (parallel : value_count > MAX_SERIAL_VALUE_COUNT)
    for (size_t i = 0; i < value_count; i++) {
        gradients[i] *= (float)(outputs[i] > 0);
    }
}
