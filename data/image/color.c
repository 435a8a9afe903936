#include "data/image/color.h"

#include <stdint.h>
#include <string.h>

#include "core/base/memory.h"

constexpr int LANE_COUNT = 4;

typedef float FloatVector __attribute__((vector_size(16)));
typedef int32_t IntVector __attribute__((vector_size(16)));

// One pixel in each lane.
typedef struct {
    FloatVector red;
    FloatVector green;
    FloatVector blue;
} RgbVectors;

static FloatVector broadcast_value(float value) {
    return (FloatVector){} + value;
}

static FloatVector select_lanes(IntVector mask, FloatVector if_true, FloatVector if_false) {
    return (FloatVector)((mask & (IntVector)if_true) | (~mask & (IntVector)if_false));
}

static FloatVector compute_min(FloatVector left, FloatVector right) {
    return select_lanes(left < right, left, right);
}

static FloatVector compute_max(FloatVector left, FloatVector right) {
    return select_lanes(left > right, left, right);
}

static FloatVector clamp_values(FloatVector values, float max_value) {
    return compute_min(compute_max(values, (FloatVector){}), broadcast_value(max_value));
}

// Lanes from `pixel_count` on are zero. A grayscale value fills all three channels.
static RgbVectors load_pixels(const float *pixels, int pixel_count, int channel_count) {
    float padded[3 * LANE_COUNT] = {};
    if (pixel_count < LANE_COUNT || channel_count == 1) {
        for (int i = 0; i < 3 * pixel_count; i++) {
            padded[i] = pixels[channel_count == 1 ? i / 3 : i];
        }
        pixels = padded;
    }
    return (RgbVectors){
        .red = {pixels[0], pixels[3], pixels[6], pixels[9]},
        .green = {pixels[1], pixels[4], pixels[7], pixels[10]},
        .blue = {pixels[2], pixels[5], pixels[8], pixels[11]},
    };
}

static void store_pixels(float *pixels, int pixel_count, int channel_count, RgbVectors rgb) {
    for (int i = 0; i < pixel_count; i++) {
        float *pixel = pixels + i * channel_count;
        pixel[0] = rgb.red[i];
        if (channel_count == 3) {
            pixel[1] = rgb.green[i];
            pixel[2] = rgb.blue[i];
        }
    }
}

static FloatVector compute_luma(RgbVectors rgb) {
    return 0.2989F * rgb.red + 0.587F * rgb.green + 0.114F * rgb.blue;
}

// factor * rgb + (1 - factor) * base.
static RgbVectors blend_with_base(RgbVectors rgb, FloatVector base, float factor) {
    base *= 1 - factor;
    return (RgbVectors){
        .red = clamp_values(factor * rgb.red + base, 255),
        .green = clamp_values(factor * rgb.green + base, 255),
        .blue = clamp_values(factor * rgb.blue + base, 255),
    };
}

// HSV to RGB: a channel is value - chroma * clamp(min(k, 4 - k), 0, 1), with k = (hue + offset)
// mod 6. `hue` is in sixths of a turn.
static FloatVector compute_chroma_weight(FloatVector hue, float offset) {
    FloatVector k = hue + (offset + 6);
    k -= 6 * __builtin_convertvector(__builtin_convertvector(k / 6, IntVector), FloatVector);
    return clamp_values(compute_min(k, 4 - k), 1);
}

static RgbVectors rotate_hue(RgbVectors rgb, float turns) {
    FloatVector value = compute_max(rgb.red, compute_max(rgb.green, rgb.blue));
    FloatVector chroma = value - compute_min(rgb.red, compute_min(rgb.green, rgb.blue));
    FloatVector scaled_hue = select_lanes(value == rgb.green, rgb.blue - rgb.red + 2 * chroma,
                                          rgb.red - rgb.green + 4 * chroma);
    scaled_hue = select_lanes(value == rgb.red, rgb.green - rgb.blue, scaled_hue);
    FloatVector hue = scaled_hue / select_lanes(chroma > 0, chroma, broadcast_value(1)) + 6 * turns;
    return (RgbVectors){
        .red = value - chroma * compute_chroma_weight(hue, 5),
        .green = value - chroma * compute_chroma_weight(hue, 3),
        .blue = value - chroma * compute_chroma_weight(hue, 1),
    };
}

static float compute_mean_luma(const float *pixels, int pixel_count, int channel_count) {
    double sum = 0;
    for (int first = 0; first < pixel_count; first += LANE_COUNT) {
        RgbVectors rgb = load_pixels(pixels + (size_t)first * channel_count,
                                     MIN(LANE_COUNT, pixel_count - first), channel_count);
        FloatVector luma = channel_count == 1 ? rgb.red : compute_luma(rgb);
        sum += luma[0] + luma[1] + luma[2] + luma[3];
    }
    return (float)(sum / pixel_count);
}

void color_apply_adjustment(float *pixels, int pixel_count, int channel_count,
                            ColorAdjustment adjustment, float amount) {
    if (channel_count == 1 && (adjustment == COLOR_SATURATION || adjustment == COLOR_HUE)) {
        return;
    }
    FloatVector constant_base = {};
    if (adjustment == COLOR_CONTRAST) {
        constant_base = broadcast_value(compute_mean_luma(pixels, pixel_count, channel_count));
    }
    for (int first = 0; first < pixel_count; first += LANE_COUNT) {
        float *block = pixels + (size_t)first * channel_count;
        int block_pixel_count = MIN(LANE_COUNT, pixel_count - first);
        RgbVectors rgb = load_pixels(block, block_pixel_count, channel_count);
        if (adjustment == COLOR_HUE) {
            rgb = rotate_hue(rgb, amount);
        } else {
            FloatVector base = adjustment == COLOR_SATURATION ? compute_luma(rgb) : constant_base;
            rgb = blend_with_base(rgb, base, amount);
        }
        store_pixels(block, block_pixel_count, channel_count, rgb);
    }
}
