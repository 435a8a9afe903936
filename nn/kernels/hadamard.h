// A randomized Hadamard transform of blocks of HADAMARD_SIZE values. It preserves dot products up
// to the factor HADAMARD_SIZE, and spreads an outlier over its block, which suits 8-bit
// quantization.
#pragma once

#include "nn/kernels/vector.h"

constexpr int HADAMARD_SIZE = 64;
constexpr int HADAMARD_VECTOR_COUNT = HADAMARD_SIZE / LANES;

ALWAYS_INLINE IntVector vec_get_lane_indices(void) {
    IntVector indices;
    UNROLLED (i, LANES) {
        indices[i] = i;
    }
    return indices;
}

// Lane i of the result is lane i ^ distance.
ALWAYS_INLINE FloatVector vec_swap_lanes(FloatVector vector, int distance) {
#ifdef __clang__
    FloatVector swapped;
    UNROLLED (i, LANES) {
        swapped[i] = vector[i ^ distance];
    }
    return swapped;
#else
    return __builtin_shuffle(vector, vec_get_lane_indices() ^ distance);
#endif
}

ALWAYS_INLINE void hadamard_transform_block(const float *values,
                                            FloatVector block[HADAMARD_VECTOR_COUNT]) {
    // Without random signs, the transform would gather a block's mean into one value.
    constexpr uint64_t sign_bits = 0x9e3779b97f4a7c15;
    UNROLLED (i, HADAMARD_VECTOR_COUNT) {
        IntVector is_negated =
            ((IntVector){} + (int)(sign_bits >> i * LANES & 0xffff)) >> vec_get_lane_indices() & 1;
        block[i] =
            vec_load(values + i * LANES) * __builtin_convertvector(1 - 2 * is_negated, FloatVector);
        UNROLLED (level, __builtin_ctz(LANES)) {
            IntVector is_upper = vec_get_lane_indices() >> level & 1;
            block[i] = vec_swap_lanes(block[i], 1 << level) +
                       block[i] * __builtin_convertvector(1 - 2 * is_upper, FloatVector);
        }
    }
    UNROLLED (level, __builtin_ctz(HADAMARD_VECTOR_COUNT)) {
        UNROLLED (i, HADAMARD_VECTOR_COUNT) {
            int partner = i | 1 << level;
            if (partner != i) {
                FloatVector difference = block[i] - block[partner];
                block[i] += block[partner];
                block[partner] = difference;
            }
        }
    }
}
