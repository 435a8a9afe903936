// Keyed random streams. A stream is a value: deriving one never advances its parent, so what it
// yields depends on its keys alone, and not on threads or on the order of calls.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} Rng;

Rng rng_create(uint64_t seed);
Rng rng_derive_by_name(Rng parent, const char *purpose);
Rng rng_derive_by_index(Rng parent, uint64_t index);

uint64_t rng_next_bits(Rng *rng);
// Uniform on [0, 1).
double rng_next_uniform(Rng *rng);
double rng_next_in_range(Rng *rng, double min, double max);
// Uniform on 0 .. bound - 1.
int rng_next_int(Rng *rng, int bound);
void rng_fill_normal(Rng *rng, float *values, int64_t count, float stddev);
// Moves a uniform sample to the front, in random order. A larger sample extends a smaller one.
void rng_sample(Rng *rng, int *values, int count, int sample_size);
// Fills `values` with 0 .. count - 1 in random order.
void rng_fill_permutation(Rng *rng, int *values, int count);
