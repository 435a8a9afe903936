// Image files with exactly known samples.
#pragma once

#include "tests/support/support.h"

// A gray PNG of `size` x `size` samples; `bit_depth` is 8 or 16.
void write_gray_png(const char *path, const uint16_t *samples, int size, int bit_depth);
// Uniform random samples from 0 to `max_value`, which the first sample has.
uint16_t *create_noise_samples(int seed, int size, int max_value);
// An 8-bit gray PNG of noise.
void write_noise_png(const char *path, int seed, int size);
// `image_count` noise images, alternately in `directory`/a and `directory`/b.
void write_class_directories(const char *directory, int image_count, int first_seed, int size);
