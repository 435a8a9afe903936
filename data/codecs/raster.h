// Decoded samples in the layout of their file, and their conversion to 8-bit RGB.
#pragma once

#include "data/codecs/codec.h"

// The samples are interleaved, without padding, and in the machine's byte order.
typedef struct [[gnu::designated_init]] {
    void *samples;
    int height;
    int width;
    int color_count; // 1 or 3
    bool has_alpha;  // after the colors of each pixel
    bool is_premultiplied;
    int sample_bytes; // 1 or 2
} Raster;

static inline size_t raster_get_channel_count(const Raster *raster) {
    return (size_t)raster->color_count + raster->has_alpha;
}

static inline size_t raster_get_row_bytes(const Raster *raster) {
    return raster_get_channel_count(raster) * raster->sample_bytes * raster->width;
}

// Allocates `samples`, uninitialized. Fails unless the size passes codec_check_size.
[[nodiscard]] bool raster_allocate_samples(Raster *raster, Error *error);
// Accepts {}.
void raster_deinit(Raster *raster);

// Consumes the samples, and composites them over white. For 16-bit samples, it sets the bit depth
// and the content hash of `info`, unless that is nullptr.
Image raster_convert_to_image(Raster *raster, DecodeOptions options, ImageInfo *info);
