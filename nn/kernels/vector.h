// SIMD vectors of the width of the variant that is being compiled.
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

// The number of 32-bit lanes. The tests define it, to run the AVX-512 tile shapes on any CPU.
#ifndef LANES
#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif
#endif

// The build defines VARIANT, such as avx2_f32, which is the suffix of each exported symbol.
#define CONCATENATE_TOKENS(a, b) a##_##b
#define CONCATENATE(a, b) CONCATENATE_TOKENS(a, b)
#define VARIANT_SYMBOL(symbol) CONCATENATE(symbol, VARIANT)
#define STRINGIFY_TOKENS(tokens) #tokens
#define STRINGIFY(tokens) STRINGIFY_TOKENS(tokens)

#define ALWAYS_INLINE [[gnu::always_inline]] static inline

// A fully unrolled loop, so that its arrays stay in registers and its constants are folded.
#ifdef __clang__
#define UNROLL_PRAGMA _Pragma("clang loop unroll(full)")
#else
#define UNROLL_PRAGMA _Pragma("GCC unroll 16")
#endif
#define UNROLLED(index, count)                                                                     \
    UNROLL_PRAGMA for (int index = 0, index##_end = (count); index < index##_end; index++)

typedef float FloatVector __attribute__((vector_size(4 * LANES)));
typedef int32_t IntVector __attribute__((vector_size(4 * LANES)));
typedef uint32_t WordVector __attribute__((vector_size(4 * LANES)));

ALWAYS_INLINE FloatVector vec_load(const void *source) {
    FloatVector vector;
    memcpy(&vector, source, sizeof vector);
    return vector;
}

ALWAYS_INLINE void vec_store(void *destination, FloatVector vector) {
    memcpy(destination, &vector, sizeof vector);
}

// Subtracting zero, unlike adding it, preserves -0.
ALWAYS_INLINE FloatVector vec_broadcast(float value) {
    return value - (FloatVector){};
}

ALWAYS_INLINE FloatVector vec_select(IntVector mask, FloatVector if_true, FloatVector if_false) {
    return (FloatVector)((mask & (IntVector)if_true) | (~mask & (IntVector)if_false));
}

// Zeroes the lanes where `mask` is false.
ALWAYS_INLINE FloatVector vec_apply_mask(IntVector mask, FloatVector vector) {
    return (FloatVector)(mask & (IntVector)vector);
}

// Returns `b` in each lane where either operand is NaN.
ALWAYS_INLINE FloatVector vec_max(FloatVector a, FloatVector b) {
#if defined(__AVX512F__)
    return (FloatVector)_mm512_max_ps((__m512)a, (__m512)b);
#elif defined(__AVX2__) && LANES == 8
    return (FloatVector)_mm256_max_ps((__m256)a, (__m256)b);
#else
    return vec_select(a > b, a, b);
#endif
}

// Propagates NaN, so that a diverged network is detected.
ALWAYS_INLINE FloatVector vec_apply_relu(FloatVector vector) {
    return vec_max((FloatVector){}, vector);
}

ALWAYS_INLINE void vec_accumulate(float *sums, FloatVector vector) {
    vec_store(sums, vec_load(sums) + vector);
}
