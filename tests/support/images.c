#include "tests/support/images.h"

#include <png.h>

void write_gray_png(const char *path, const uint16_t *samples, int size, int bit_depth) {
    uint8_t *bytes = ALLOCATE(uint8_t, (size * size));
    for (int index = 0; index < size * size; index++) {
        bytes[index] = (uint8_t)samples[index];
    }
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = size,
                       .height = size,
                       .format = bit_depth == 16 ? PNG_FORMAT_LINEAR_Y : PNG_FORMAT_GRAY};
    ASSERT_SUCCESS(file_check_writable(path, &error));
    const void *buffer = bit_depth == 16 ? (const void *)samples : bytes;
    assert_true(png_image_write_to_file(&image, path, 0, buffer, 0, nullptr));
}

uint16_t *create_noise_samples(int seed, int size, int max_value) {
    uint16_t *samples = ALLOCATE(uint16_t, (size * size));
    Rng rng = rng_create(seed);
    for (int index = 0; index < size * size; index++) {
        samples[index] = (uint16_t)(index == 0 ? max_value : rng_next_int(&rng, max_value + 1));
    }
    return samples;
}

void write_noise_png(const char *path, int seed, int size) {
    write_gray_png(path, create_noise_samples(seed, size, 255), size, 8);
}

void write_class_directories(const char *directory, int image_count, int first_seed, int size) {
    for (int index = 0; index < image_count; index++) {
        write_noise_png(FORMAT("%s/%c/%03d.png", directory, "ab"[index % 2], index),
                        first_seed + index, size);
    }
}
