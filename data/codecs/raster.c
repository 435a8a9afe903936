#include "data/codecs/raster.h"

#include <endian.h>

#include "core/base/memory.h"

static size_t get_pixel_count(const Raster *raster) {
    return (size_t)raster->height * raster->width;
}

bool raster_allocate_samples(Raster *raster, Error *error) {
    if (!codec_check_size(raster->height, raster->width, error)) {
        return false;
    }
    raster->samples = memory_allocate_aligned(raster_get_row_bytes(raster) * raster->height);
    return true;
}

void raster_deinit(Raster *raster) {
    free(TAKE(raster->samples));
}

typedef struct {
    unsigned used_bits; // of the samples other than UINT16_MAX
    unsigned saturated_count;
} SampleStatistics;

[[gnu::always_inline]] static inline void accumulate_statistics(const uint16_t *samples,
                                                                size_t sample_count, size_t stride,
                                                                SampleStatistics *statistics) {
    uint16_t used_bits = 0;
    unsigned saturated_count = 0;
#pragma omp simd reduction(| : used_bits) reduction(+ : saturated_count)
    for (size_t index = 0; index < sample_count; index++) {
        uint16_t sample = samples[index * stride];
        saturated_count += sample == UINT16_MAX;
        used_bits |= sample == UINT16_MAX ? 0 : sample;
    }
    statistics->used_bits |= used_bits;
    statistics->saturated_count += saturated_count;
}

// Sensors write 10, 12 or 14 bits into the low end of a 16-bit sample. Some mark a defective pixel
// with UINT16_MAX, so that value is ignored while it is rare.
static int compute_bit_depth(const Raster *raster) {
    constexpr size_t MIN_SAMPLES_PER_MARKER = 100;
    const uint16_t *samples = raster->samples;
    size_t color_sample_count = get_pixel_count(raster) * raster->color_count;
    SampleStatistics statistics = {};
    if (raster->has_alpha) {
        for (int channel = 0; channel < raster->color_count; channel++) {
            accumulate_statistics(samples + channel, get_pixel_count(raster),
                                  raster_get_channel_count(raster), &statistics);
        }
    } else {
        accumulate_statistics(samples, color_sample_count, 1, &statistics);
    }
    if (statistics.saturated_count * MIN_SAMPLES_PER_MARKER > color_sample_count) {
        return FULL_BIT_DEPTH;
    }
    int bit_depth = 8;
    while (statistics.used_bits >> bit_depth) {
        bit_depth += 2;
    }
    return bit_depth;
}

// Hashes big-endian RGB or RGBA, so that neither the format nor a gray encoding has an effect.
static Hash hash_16_bit_samples(const Raster *raster) {
    size_t channel_count = raster_get_channel_count(raster);
    size_t green_offset = raster->color_count / 3;
    size_t sample_count = get_pixel_count(raster) * (3 + raster->has_alpha);
    AUTO_FREE uint16_t *canonical = NEW_ALIGNED(uint16_t, sample_count);
    const uint16_t *pixel = raster->samples;
    for (size_t index = 0; index < sample_count; pixel += channel_count) {
        canonical[index++] = htobe16(pixel[0]);
        canonical[index++] = htobe16(pixel[green_offset]);
        canonical[index++] = htobe16(pixel[2 * green_offset]);
        if (raster->has_alpha) {
            canonical[index++] = htobe16(pixel[channel_count - 1]);
        }
    }
    return hash_bytes((Hash){}, canonical, sample_count * sizeof *canonical);
}

// `bit_depth` is that of the colors. Alpha always has the full range.
static void reduce_to_8_bits(Raster *raster, int bit_depth) {
    size_t channel_count = raster_get_channel_count(raster);
    size_t sample_count = get_pixel_count(raster) * channel_count;
    AUTO_FREE uint16_t *input = TAKE(raster->samples);
    uint8_t *output = NEW_ALIGNED(uint8_t, sample_count);
    // The mask lets the compiler shift in 16-bit lanes.
    int shift = (bit_depth - 8) & 15;
#pragma omp simd
    for (size_t index = 0; index < sample_count; index++) {
        uint16_t sample = input[index] >> shift;
        output[index] = (uint8_t)MIN(sample, UINT8_MAX);
    }
    if (raster->has_alpha) {
        for (size_t index = channel_count - 1; index < sample_count; index += channel_count) {
            output[index] = input[index] >> 8;
        }
    }
    raster->samples = output;
    raster->sample_bytes = 1;
}

// Each pixel is one 4-byte store, whose last byte the next pixel overwrites.
static uint8_t *expand_gray_to_rgb(const uint8_t *gray, size_t pixel_count) {
    uint8_t *rgb = NEW_ALIGNED(uint8_t, 3 * pixel_count + 1);
#pragma GCC unroll 4
    for (size_t index = 0; index < pixel_count; index++) {
        uint32_t repeated = gray[index] * 0x01010101U;
        memcpy(rgb + 3 * index, &repeated, sizeof repeated);
    }
    return rgb;
}

// Removes the alpha channel in place.
[[gnu::always_inline]] static inline void composite_over_white(Raster *raster, size_t color_count) {
    size_t pixel_count = get_pixel_count(raster);
    bool is_premultiplied = raster->is_premultiplied;
    const uint8_t *input = raster->samples;
    uint8_t *output = raster->samples;
    for (size_t index = 0; index < pixel_count; index++) {
        unsigned alpha = input[color_count];
        if (alpha == UINT8_MAX) {
            uint8_t colors[3];
            memcpy(colors, input, color_count);
            memcpy(output, colors, color_count);
        } else {
            unsigned weight = is_premultiplied ? UINT8_MAX : alpha;
#pragma GCC unroll 3
            for (size_t channel = 0; channel < color_count; channel++) {
                unsigned sample = (input[channel] * weight + 127) / 255 + 255 - alpha;
                output[channel] = (uint8_t)MIN(sample, UINT8_MAX);
            }
        }
        input += color_count + 1;
        output += color_count;
    }
    raster->has_alpha = false;
}

Image raster_convert_to_image(Raster *raster, DecodeOptions options, ImageInfo *info) {
    if (raster->sample_bytes == 2) {
        int bit_depth = compute_bit_depth(raster);
        if (info) {
            info->bit_depth = bit_depth;
            info->content_hash = hash_16_bit_samples(raster);
        }
        reduce_to_8_bits(raster, MAX(bit_depth, options.bit_depth));
    }
    if (raster->color_count == 3) {
        if (raster->has_alpha) {
            composite_over_white(raster, 3);
        }
        return image_from_pixels(TAKE(raster->samples), raster->height, raster->width, 3);
    }
    if (raster->has_alpha) {
        composite_over_white(raster, 1);
    }
    AUTO_FREE uint8_t *gray = TAKE(raster->samples);
    return image_from_pixels(expand_gray_to_rgb(gray, get_pixel_count(raster)), raster->height,
                             raster->width, 3);
}
