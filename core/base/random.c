#include "core/base/random.h"

#include <math.h>

// SplitMix64: a Weyl sequence passed through a bijective mixer.
constexpr uint64_t WEYL_INCREMENT = 0x9e3779b97f4a7c15U;

static uint64_t mix_bits(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

Rng rng_create(uint64_t seed) {
    return rng_derive_by_index((Rng){}, seed);
}

Rng rng_derive_by_index(Rng parent, uint64_t index) {
    return (Rng){.state = mix_bits(parent.state ^ mix_bits(index + WEYL_INCREMENT))};
}

Rng rng_derive_by_name(Rng parent, const char *purpose) {
    for (; *purpose; purpose++) {
        parent = rng_derive_by_index(parent, (unsigned char)*purpose);
    }
    return parent;
}

uint64_t rng_next_bits(Rng *rng) {
    rng->state += WEYL_INCREMENT;
    return mix_bits(rng->state);
}

double rng_next_uniform(Rng *rng) {
    return (double)(rng_next_bits(rng) >> 11) * 0x1p-53;
}

double rng_next_in_range(Rng *rng, double min, double max) {
    return min + (max - min) * rng_next_uniform(rng);
}

int rng_next_int(Rng *rng, int bound) {
    return (int)(rng_next_bits(rng) % (uint64_t)bound); // the bias is below 2^-32
}

// Box and Muller's method: two values from each draw.
void rng_fill_normal(Rng *rng, float *values, int64_t count, float stddev) {
    for (int64_t i = 0; i < count; i += 2) {
        uint64_t bits = rng_next_bits(rng);
        float radius = stddev * sqrtf(-2 * logf((float)((bits >> 40) + 1) * 0x1p-24F));
        float angle = (float)(bits & 0xffffff) * (float)(2 * M_PI * 0x1p-24);
        float sine;
        float cosine;
        sincosf(angle, &sine, &cosine);
        values[i] = radius * cosine;
        if (i + 1 < count) {
            values[i + 1] = radius * sine;
        }
    }
}

void rng_sample(Rng *rng, int *values, int count, int sample_size) {
    for (int i = 0; i < sample_size; i++) {
        int drawn_index = i + rng_next_int(rng, count - i);
        int drawn_value = values[drawn_index];
        values[drawn_index] = values[i];
        values[i] = drawn_value;
    }
}

void rng_fill_permutation(Rng *rng, int *values, int count) {
    for (int i = 0; i < count; i++) {
        values[i] = i;
    }
    rng_sample(rng, values, count, count);
}
