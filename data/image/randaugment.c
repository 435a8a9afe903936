#include "data/image/randaugment.h"

#include <math.h>

#include "core/base/memory.h"
#include "data/image/color.h"

static constexpr int LEVEL_COUNT = 256;
static constexpr int MAX_LEVEL = LEVEL_COUNT - 1;

typedef struct {
    double min;
    double max;
} MagnitudeRange;

static const MagnitudeRange MAGNITUDE_RANGES[RANDAUGMENT_OPERATION_COUNT] = {
    [RANDAUGMENT_SOLARIZE] = {.min = 0, .max = LEVEL_COUNT},
    [RANDAUGMENT_POSTERIZE] = {.min = 4, .max = 8},
    [RANDAUGMENT_SATURATION] = {.min = 0.05, .max = 0.95},
    [RANDAUGMENT_CONTRAST] = {.min = 0.05, .max = 0.95},
    [RANDAUGMENT_BRIGHTNESS] = {.min = 0.05, .max = 0.95},
    [RANDAUGMENT_SHARPNESS] = {.min = 0.05, .max = 0.95},
    [RANDAUGMENT_ROTATE] = {.min = -30, .max = 30},
    [RANDAUGMENT_SHEAR_X] = {.min = -0.1, .max = 0.1},
    [RANDAUGMENT_SHEAR_Y] = {.min = -0.1, .max = 0.1},
    [RANDAUGMENT_TRANSLATE_X] = {.min = -0.1, .max = 0.1},
    [RANDAUGMENT_TRANSLATE_Y] = {.min = -0.1, .max = 0.1},
};

static int get_value_count(SquareImage image) {
    return image.size * image.size * image.channel_count;
}

static float *get_pixel(SquareImage image, int y, int x) {
    return image.pixels + ((ptrdiff_t)y * image.size + x) * image.channel_count;
}

static int round_to_level(float value) {
    int level = (int)(value + 0.5F);
    return MIN(MAX(level, 0), MAX_LEVEL);
}

// The histogram of one channel.
typedef struct {
    int counts[LEVEL_COUNT];
    int min_level;
    int max_level;
} Histogram;

static Histogram compute_histogram(SquareImage image, int channel) {
    Histogram histogram = {.min_level = MAX_LEVEL};
    for (int i = channel; i < get_value_count(image); i += image.channel_count) {
        int level = round_to_level(image.pixels[i]);
        histogram.counts[level]++;
        histogram.min_level = MIN(histogram.min_level, level);
        histogram.max_level = MAX(histogram.max_level, level);
    }
    return histogram;
}

// Fills `levels` with the new value of each level of a channel.
static void compute_level_map(SquareImage image, int channel, RandAugmentOperation operation,
                              double magnitude, int *levels) {
    Histogram histogram = compute_histogram(image, channel);
    int level_range = histogram.max_level - histogram.min_level;
    int pixels_per_level =
        (image.size * image.size - histogram.counts[histogram.max_level]) / MAX_LEVEL;
    int darker_pixel_count = 0;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        levels[level] = level;
        if (operation == RANDAUGMENT_AUTOCONTRAST && level_range > 0) {
            levels[level] = (level - histogram.min_level) * MAX_LEVEL / level_range;
        } else if (operation == RANDAUGMENT_EQUALIZE && pixels_per_level > 0) {
            levels[level] =
                MIN((darker_pixel_count + pixels_per_level / 2) / pixels_per_level, MAX_LEVEL);
        } else if (operation == RANDAUGMENT_SOLARIZE && level >= magnitude) {
            levels[level] = MAX_LEVEL - level;
        } else if (operation == RANDAUGMENT_POSTERIZE) {
            levels[level] = level - level % (LEVEL_COUNT >> (int)magnitude);
        }
        darker_pixel_count += histogram.counts[level];
    }
}

static void map_levels(SquareImage image, RandAugmentOperation operation, double magnitude) {
    for (int channel = 0; channel < image.channel_count; channel++) {
        int levels[LEVEL_COUNT];
        compute_level_map(image, channel, operation, magnitude, levels);
        for (int i = channel; i < get_value_count(image); i += image.channel_count) {
            image.pixels[i] = (float)levels[round_to_level(image.pixels[i])];
        }
    }
}

// The caller frees the result.
static float *copy_pixels(SquareImage image) {
    float *pixels = NEW(float, get_value_count(image));
    memcpy(pixels, image.pixels, get_value_count(image) * sizeof(float));
    return pixels;
}

// Blends the interior with its smoothing by a 3x3 kernel whose center has weight 5 of 13.
static void adjust_sharpness(SquareImage image, float factor) {
    AUTO_FREE float *source = copy_pixels(image);
    ptrdiff_t step = image.channel_count;
    ptrdiff_t row_length = image.size * step;
    for (int y = 1; y < image.size - 1; y++) {
        for (ptrdiff_t i = y * row_length + step; i < (y + 1) * row_length - step; i++) {
            float sum = 4 * source[i];
            for (ptrdiff_t j = i - row_length; j <= i + row_length; j += row_length) {
                sum += source[j - step] + source[j] + source[j + step];
            }
            image.pixels[i] = factor * source[i] + (1 - factor) * sum / 13;
        }
    }
}

// Maps an output position to its source: x' = xx * x + xy * y + x_offset, and likewise y'.
typedef struct {
    double xx;
    double xy;
    double x_offset;
    double yx;
    double yy;
    double y_offset;
} AffineMap;

static AffineMap create_affine_map(RandAugmentOperation operation, double magnitude, int size) {
    AffineMap map = {.xx = 1, .yy = 1};
    if (operation == RANDAUGMENT_SHEAR_X) {
        map.xy = magnitude;
    } else if (operation == RANDAUGMENT_SHEAR_Y) {
        map.yx = magnitude;
    } else if (operation == RANDAUGMENT_TRANSLATE_X) {
        map.x_offset = magnitude * size;
    } else if (operation == RANDAUGMENT_TRANSLATE_Y) {
        map.y_offset = magnitude * size;
    } else {
        double cosine = cos(magnitude * M_PI / 180);
        double sine = sin(magnitude * M_PI / 180);
        double center = size / 2.0;
        map = (AffineMap){.xx = cosine,
                          .xy = -sine,
                          .x_offset = center * (1 - cosine + sine),
                          .yx = sine,
                          .yy = cosine,
                          .y_offset = center * (1 - sine - cosine)};
    }
    return map;
}

// Takes the nearest pixel, or black outside the image.
static void warp_image(SquareImage image, AffineMap map) {
    AUTO_FREE float *source_pixels = copy_pixels(image);
    SquareImage source = image;
    source.pixels = source_pixels;
    size_t pixel_bytes = image.channel_count * sizeof(float);
    memset(image.pixels, 0, get_value_count(image) * sizeof(float));
    for (int y = 0; y < image.size; y++) {
        for (int x = 0; x < image.size; x++) {
            double source_x = map.xx * (x + 0.5) + map.xy * (y + 0.5) + map.x_offset;
            double source_y = map.yx * (x + 0.5) + map.yy * (y + 0.5) + map.y_offset;
            if (source_x >= 0 && source_x < image.size && source_y >= 0 && source_y < image.size) {
                memcpy(get_pixel(image, y, x), get_pixel(source, (int)source_y, (int)source_x),
                       pixel_bytes);
            }
        }
    }
}

static void adjust_color(SquareImage image, ColorAdjustment adjustment, double factor) {
    color_apply_adjustment(image.pixels, image.size * image.size, image.channel_count, adjustment,
                           (float)factor);
}

void randaugment_apply_operation(SquareImage image, RandAugmentOperation operation,
                                 double magnitude) {
    switch (operation) {
    case RANDAUGMENT_IDENTITY:
        break;
    case RANDAUGMENT_AUTOCONTRAST:
    case RANDAUGMENT_EQUALIZE:
    case RANDAUGMENT_SOLARIZE:
    case RANDAUGMENT_POSTERIZE:
        map_levels(image, operation, magnitude);
        break;
    case RANDAUGMENT_SATURATION:
        adjust_color(image, COLOR_SATURATION, magnitude);
        break;
    case RANDAUGMENT_CONTRAST:
        adjust_color(image, COLOR_CONTRAST, magnitude);
        break;
    case RANDAUGMENT_BRIGHTNESS:
        adjust_color(image, COLOR_BRIGHTNESS, magnitude);
        break;
    case RANDAUGMENT_SHARPNESS:
        adjust_sharpness(image, (float)magnitude);
        break;
    default:
        warp_image(image, create_affine_map(operation, magnitude, image.size));
        break;
    }
}

void randaugment_apply_random_operations(SquareImage image, int operation_count, Rng *rng) {
    for (int i = 0; i < operation_count; i++) {
        RandAugmentOperation operation = rng_next_int(rng, RANDAUGMENT_OPERATION_COUNT);
        MagnitudeRange range = MAGNITUDE_RANGES[operation];
        randaugment_apply_operation(image, operation, rng_next_in_range(rng, range.min, range.max));
    }
}

void cutout_apply(SquareImage image, int max_size, Rng *rng) {
    int radius = (1 + rng_next_int(rng, max_size)) / 2;
    int center_y = rng_next_int(rng, image.size);
    int center_x = rng_next_int(rng, image.size);
    int left = MAX(center_x - radius, 0);
    size_t width = MIN(center_x + radius, image.size) - left;
    for (int y = MAX(center_y - radius, 0); y < MIN(center_y + radius, image.size); y++) {
        memset(get_pixel(image, y, left), 0, width * image.channel_count * sizeof(float));
    }
}
