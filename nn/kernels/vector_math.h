// Reductions, partial loads and stores, and elementary functions accurate to a few ULP.
#pragma once

#include "nn/kernels/vector.h"

// 1.5 * 2^23. Adding it rounds a small value to an integer, which the low mantissa bits then hold.
constexpr float ROUNDING_BIAS = 12582912.F;
constexpr int MANTISSA_BITS = 23;
constexpr int EXPONENT_BIAS = 127;

typedef float Float4 __attribute__((vector_size(4 * sizeof(float))));

ALWAYS_INLINE Float4 float4_combine(Float4 a, Float4 b, bool is_max) {
    typedef int32_t Int4 __attribute__((vector_size(sizeof(Float4))));
    Int4 is_greater = a > b;
    return is_max ? (Float4)((is_greater & (Int4)a) | (~is_greater & (Int4)b)) : a + b;
}

// Each level combines the upper half of the remaining lanes with the lower half.
ALWAYS_INLINE float vec_reduce(FloatVector vector, bool is_max) {
    Float4 parts[LANES / 4];
    memcpy(parts, &vector, sizeof parts);
    UNROLLED (level, 2) {
        UNROLLED (i, LANES >> (level + 3)) {
            parts[i] = float4_combine(parts[i], parts[i + (LANES >> (level + 3))], is_max);
        }
    }
    Float4 result = parts[0];
    result = float4_combine(result, __builtin_shufflevector(result, result, 2, 3, 0, 1), is_max);
    return float4_combine(result, __builtin_shufflevector(result, result, 1, 0, 3, 2), is_max)[0];
}

ALWAYS_INLINE float vec_reduce_sum(FloatVector vector) {
    return vec_reduce(vector, false);
}

ALWAYS_INLINE float vec_reduce_max(FloatVector vector) {
    return vec_reduce(vector, true);
}

// Each lane of `a` and `b` holds two int16 values. Adds their dot product to that lane of `sum`.
ALWAYS_INLINE IntVector vec_multiply_add_pairs(IntVector sum, IntVector a, IntVector b) {
#if defined(__AVX512VNNI__)
    return (IntVector)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
#elif defined(__AVX512F__)
    return sum + (IntVector)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__) && LANES == 8
    return sum + (IntVector)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    return sum + (a >> 16) * (b >> 16) +
           ((IntVector)((WordVector)a << 16) >> 16) * ((IntVector)((WordVector)b << 16) >> 16);
#endif
}

// Bit i of the result is set if lane i of `mask` is true.
ALWAYS_INLINE unsigned vec_get_mask_bits(IntVector mask) {
#if defined(__AVX512F__)
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(__AVX2__) && LANES == 8
    return (unsigned)_mm256_movemask_ps((__m256)mask);
#else
    unsigned bits = 0;
    UNROLLED (i, LANES) {
        bits |= (unsigned)(mask[i] & 1) << i;
    }
    return bits;
#endif
}

// For x <= 0: exp(x) = 2^n * exp(r) with |r| <= log(2) / 2, and a Taylor series for exp(r).
ALWAYS_INLINE FloatVector vec_exp(FloatVector x) {
    constexpr float min_argument = -87; // the result underflows below it
    constexpr float log2_e = 1.44269504F;
    // Cody-Waite reduction: log(2) = ln2_high - ln2_low, and n * ln2_high is exact.
    constexpr float ln2_high = 0.693359375F;
    constexpr float ln2_low = 2.12194440e-4F;

    FloatVector clamped = vec_max(vec_broadcast(min_argument), x);
    FloatVector biased = clamped * log2_e + ROUNDING_BIAS;
    FloatVector n = biased - ROUNDING_BIAS;
    FloatVector r = clamped - n * ln2_high + n * ln2_low;
    FloatVector series =
        1 + r * (1 + r * (1 / 2.F +
                          r * (1 / 6.F + r * (1 / 24.F + r * (1 / 120.F + r * (1 / 720.F))))));
    FloatVector power = (FloatVector)(((WordVector)biased + EXPONENT_BIAS) << MANTISSA_BITS);
    return vec_apply_mask(~(x < min_argument), series * power);
}

// For x > 0: x = 2^n * m with m in [sqrt(1/2), sqrt(2)), and log(m) = 2 atanh((m - 1) / (m + 1)).
ALWAYS_INLINE FloatVector vec_log(FloatVector x) {
    constexpr int32_t sqrt_half_bits = 0x3f3504f3;
    constexpr float ln2 = 0.693147181F;

    IntVector n = ((IntVector)x - sqrt_half_bits) >> MANTISSA_BITS;
    FloatVector m = (FloatVector)((WordVector)x - ((WordVector)n << MANTISSA_BITS));
    FloatVector t = (m - 1) / (m + 1);
    FloatVector u = t * t;
    return __builtin_convertvector(n, FloatVector) * ln2 +
           t * (2 + u * (2 / 3.F + u * (2 / 5.F + u * (2 / 7.F + u * (2 / 9.F)))));
}

// Loads min(count, LANES) values, and zeroes the other lanes.
ALWAYS_INLINE FloatVector vec_load_partial(const float *source, int count) {
    if (count >= LANES) {
        return vec_load(source);
    }
    FloatVector vector = {};
    for (int i = 0; i < count; i++) {
        vector[i] = source[i];
    }
    return vector;
}

// Stores the first min(count, LANES) lanes.
ALWAYS_INLINE void vec_store_partial(float *destination, int count, FloatVector vector) {
    if (count >= LANES) {
        vec_store(destination, vector);
    } else {
        memcpy(destination, &vector, count * sizeof(float));
    }
}
