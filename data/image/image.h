// An image of 8-bit samples.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Signed strides describe a planar, flipped or transposed image without a copy.
typedef struct {
    const uint8_t *pixels;
    int height;
    int width;
    int channel_count; // 1 or 3
    ptrdiff_t row_stride;
    ptrdiff_t column_stride;
    ptrdiff_t channel_stride;
    void *owned_pixels; // the block that image_deinit frees, or nullptr
} Image;

static inline uint8_t image_get_sample(const Image *image, int y, int x, int channel) {
    return image->pixels[y * image->row_stride + x * image->column_stride +
                         channel * image->channel_stride];
}

// The image owns `pixels`, which are interleaved and come from malloc.
Image image_from_pixels(uint8_t *pixels, int height, int width, int channel_count);
// Accepts {}.
void image_deinit(Image *image);

// Changes the strides so that an image stored with the EXIF `orientation` (1 to 8) is upright.
void image_apply_orientation(Image *image, int orientation);
