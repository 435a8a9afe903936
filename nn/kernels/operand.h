// The GEMM operands of the variant that is being compiled: how they are packed and multiplied.
#pragma once

#include "nn/kernels/element.h"
#include "nn/kernels/vector_math.h"

#if KERNELS_INT16

typedef int16_t OperandVector __attribute__((vector_size(4 * LANES)));

// Rounds to nearest. The result is in the low half of each word.
ALWAYS_INLINE WordVector int16_round_to_low_half(FloatVector vector) {
    return (WordVector)(vector + ROUNDING_BIAS);
}

// Stores 2 * LANES operands. The magnitudes must be at most INT16_MAX.
ALWAYS_INLINE void int16_store_pair(void *destination, FloatVector first, FloatVector second) {
    typedef uint32_t WordVectorPair __attribute__((vector_size(8 * LANES)));
    WordVector halves[2] = {int16_round_to_low_half(first), int16_round_to_low_half(second)};
    WordVectorPair words;
    memcpy(&words, halves, sizeof words);
    OperandVector operands = __builtin_convertvector(words, OperandVector);
    memcpy(destination, &operands, sizeof operands);
}

// Multiplies each operand by a fraction of 2^15, and rounds to nearest.
ALWAYS_INLINE WordVector int16_multiply_by_fractions(WordVector operands, WordVector fractions) {
#if defined(__AVX512F__)
    return (WordVector)_mm512_mulhrs_epi16((__m512i)operands, (__m512i)fractions);
#elif defined(__AVX2__) && LANES == 8
    return (WordVector)_mm256_mulhrs_epi16((__m256i)operands, (__m256i)fractions);
#else
    constexpr int one_half = 1 << 14;
    IntVector low = ((IntVector)(operands << 16) >> 16) * (IntVector)(fractions & 0xffff);
    IntVector high = ((IntVector)operands >> 16) * (IntVector)(fractions >> 16);
    return ((WordVector)((low + one_half) >> 15) & 0xffff) | (WordVector)((high + one_half) >> 15)
                                                                 << 16;
#endif
}

#endif

// Packs rows that are adjacent along a GEMM's k axis into one vector of words.
ALWAYS_INLINE FloatVector word_pack_rows(const FloatVector rows[ELEMENTS_PER_WORD]) {
#if KERNELS_INT16
    return (FloatVector)((int16_round_to_low_half(rows[0]) & 0xffff) |
                         int16_round_to_low_half(rows[1]) << 16);
#elif KERNELS_BF16
    return (FloatVector)(bf16_round_to_high_half(rows[0]) >> 16 |
                         (bf16_round_to_high_half(rows[1]) & 0xffff0000));
#else
    return rows[0];
#endif
}

// Multiplying two words takes PASSES_PER_WORD multiply-adds. Emulated bf16 takes two in f32: one
// for the high halves and then one for the low halves.
#if KERNELS_BF16 && !KERNELS_INT16 && !defined(__AVX512BF16__)

constexpr int PASSES_PER_WORD = 2;

ALWAYS_INLINE WordVector word_get_operand(WordVector words, int pass) {
    return pass ? words << 16 : words & 0xffff0000;
}

#else

constexpr int PASSES_PER_WORD = 1;

ALWAYS_INLINE WordVector word_get_operand(WordVector words, int) {
    return words;
}

#endif

#if KERNELS_INT16
typedef IntVector SumVector;
#else
typedef FloatVector SumVector;
#endif

ALWAYS_INLINE SumVector word_multiply_add(SumVector sum, WordVector a, WordVector b) {
#if KERNELS_INT16
    return vec_multiply_add_pairs(sum, (IntVector)a, (IntVector)b);
#elif KERNELS_BF16 && defined(__AVX512BF16__)
    return (FloatVector)_mm512_dpbf16_ps((__m512)sum, (__m512bh)a, (__m512bh)b);
#else
    return sum + (FloatVector)a * (FloatVector)b;
#endif
}
