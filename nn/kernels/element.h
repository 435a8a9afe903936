// The element type of the variant that is being compiled: how tensors are stored.
#pragma once

#include "nn/kernels/kernels.h"
#include "nn/kernels/vector.h"

#if KERNELS_BF16

typedef uint16_t Element;
typedef uint16_t Bf16Vector __attribute__((vector_size(2 * LANES)));
constexpr int ELEMENTS_PER_WORD = 2;

// Loads LANES bf16 values into the low halves of the words.
ALWAYS_INLINE WordVector bf16_load_zero_extended(const void *source) {
#if defined(__AVX512F__)
    return (WordVector)_mm512_cvtepu16_epi32(_mm256_loadu_si256(source));
#elif defined(__AVX2__) && LANES == 8
    return (WordVector)_mm256_cvtepu16_epi32(_mm_loadu_si128(source));
#else
    Bf16Vector values;
    memcpy(&values, source, sizeof values);
    return __builtin_convertvector(values, WordVector);
#endif
}

// Rounds to nearest. Ties go to even, or away from zero beside int16 operands, whose rounding error
// is larger than the difference. The result is in the high half of each word.
ALWAYS_INLINE WordVector bf16_round_to_high_half(FloatVector vector) {
    WordVector bits = (WordVector)vector;
    return KERNELS_INT16 ? bits + 0x8000 : bits + 0x7fff + (bits >> 16 & 1);
}

ALWAYS_INLINE FloatVector element_load(const void *source) {
    return (FloatVector)(bf16_load_zero_extended(source) << 16);
}

ALWAYS_INLINE void element_store(void *destination, FloatVector vector) {
#ifdef __AVX512BF16__
    Bf16Vector values = (Bf16Vector)_mm512_cvtneps_pbh((__m512)vector);
#elif defined(__AVX2__) && LANES == 8
    // Gathers the high halves of each 128-bit lane, and then joins the lanes.
    const __m256i high_halves = _mm256_set1_epi64x(0x0f0e0b0a07060302);
    __m256i halves = _mm256_shuffle_epi8((__m256i)bf16_round_to_high_half(vector), high_halves);
    Bf16Vector values = (Bf16Vector)_mm_unpacklo_epi64(_mm256_castsi256_si128(halves),
                                                       _mm256_extracti128_si256(halves, 1));
#else
    Bf16Vector values = __builtin_convertvector(bf16_round_to_high_half(vector) >> 16, Bf16Vector);
#endif
    memcpy(destination, &values, sizeof values);
}

#else

typedef float Element;
constexpr int ELEMENTS_PER_WORD = 1;

ALWAYS_INLINE FloatVector element_load(const void *source) {
    return vec_load(source);
}

ALWAYS_INLINE void element_store(void *destination, FloatVector vector) {
    vec_store(destination, vector);
}

#endif

// `index` counts elements.
ALWAYS_INLINE FloatVector tensor_load(const void *tensor, size_t index) {
    return element_load((const Element *)tensor + index);
}

ALWAYS_INLINE void tensor_store(void *tensor, size_t index, FloatVector vector) {
    element_store((Element *)tensor + index, vector);
}
