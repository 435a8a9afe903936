#include "data/image/preprocessing.h"

#include <math.h>

#include "core/base/memory.h"
#include "data/image/color.h"
#include "data/image/randaugment.h"

const Augmentation STRONG_AUGMENTATION = {
    .min_crop_area_fraction = 0.2,
    .color_jitter_probability = 0.8,
    .color_jitter_strength = 0.4,
    .max_hue_shift = 0.1,
    .grayscale_probability = 0.2,
};

const Augmentation RANDAUGMENT_AUGMENTATION = {
    .randaugment_operation_count = 4,
    .max_cutout_fraction = 0.5,
};

static int compute_center_offset(const Preprocessing *preprocessing, int resized_size) {
    double offset = (resized_size - preprocessing->image_size) / 2.0;
    return (int)(preprocessing->center_rounds_down ? floor(offset) : nearbyint(offset));
}

ImageTransform create_eval_transform(const Preprocessing *preprocessing, const Image *image) {
    int64_t resize_size = preprocessing->resize_size;
    int64_t short_side = MIN(image->height, image->width);
    int height = (int)MIN(resize_size * image->height / short_side, INT32_MAX);
    int width = (int)MIN(resize_size * image->width / short_side, INT32_MAX);
    if (preprocessing->squashes) {
        height = preprocessing->resize_size;
        width = preprocessing->resize_size;
    }
    ImageTransform transform = transform_create_resize(image, height, width);
    transform.window = (Box){
        .top = compute_center_offset(preprocessing, height),
        .left = compute_center_offset(preprocessing, width),
        .height = preprocessing->image_size,
        .width = preprocessing->image_size,
    };
    transform.filter = preprocessing->filter;
    return transform;
}

// torchvision's RandomResizedCrop, with its fallback to a center crop.
static Box sample_crop_box(const Image *image, double min_area_fraction, Rng *rng) {
    constexpr int MAX_ATTEMPT_COUNT = 10;
    constexpr double MAX_ASPECT_RATIO = 4.0 / 3;
    int height = image->height;
    int width = image->width;
    for (int attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
        double area = rng_next_in_range(rng, min_area_fraction, 1) * height * width;
        double aspect_ratio =
            exp(rng_next_in_range(rng, -log(MAX_ASPECT_RATIO), log(MAX_ASPECT_RATIO)));
        Box box = {
            .height = (int)nearbyint(sqrt(area / aspect_ratio)),
            .width = (int)nearbyint(sqrt(area * aspect_ratio)),
        };
        if (box.height > 0 && box.height <= height && box.width > 0 && box.width <= width) {
            box.top = rng_next_int(rng, height - box.height + 1);
            box.left = rng_next_int(rng, width - box.width + 1);
            return box;
        }
    }
    Box box = {
        .height = (int)fmin(height, nearbyint(width * MAX_ASPECT_RATIO)),
        .width = (int)fmin(width, nearbyint(height * MAX_ASPECT_RATIO)),
    };
    box.top = (height - box.height) / 2;
    box.left = (width - box.width) / 2;
    return box;
}

ImageTransform sample_train_transform(const Preprocessing *preprocessing, const Image *image,
                                      Rng *rng) {
    const Augmentation *augmentation = &preprocessing->augmentation;
    int image_size = preprocessing->image_size;
    ImageTransform transform = transform_create_resize(image, image_size, image_size);
    if (augmentation->max_shift_fraction > 0) {
        int padding = (int)lround(image_size * augmentation->max_shift_fraction);
        transform.window.top = rng_next_int(rng, 2 * padding + 1) - padding;
        transform.window.left = rng_next_int(rng, 2 * padding + 1) - padding;
    }
    if (augmentation->min_crop_area_fraction > 0) {
        transform.source = sample_crop_box(image, augmentation->min_crop_area_fraction, rng);
    }
    if (preprocessing->allow_horizontal_flip) {
        transform.flip_horizontally = rng_next_int(rng, 2) == 1;
    }
    return transform;
}

static double sample_jitter_amount(const Augmentation *augmentation, ColorAdjustment adjustment,
                                   Rng *rng) {
    if (adjustment == COLOR_HUE) {
        return rng_next_in_range(rng, -augmentation->max_hue_shift, augmentation->max_hue_shift);
    }
    double strength = augmentation->color_jitter_strength;
    return rng_next_in_range(rng, 1 - strength, 1 + strength);
}

static void augment_colors(const Augmentation *augmentation, Rng *rng, float *pixels,
                           int pixel_count, int channel_count) {
    if (rng_next_uniform(rng) < augmentation->color_jitter_probability) {
        int order[COLOR_ADJUSTMENT_COUNT];
        rng_fill_permutation(rng, order, COLOR_ADJUSTMENT_COUNT);
        for (int i = 0; i < COLOR_ADJUSTMENT_COUNT; i++) {
            float amount = (float)sample_jitter_amount(augmentation, order[i], rng);
            color_apply_adjustment(pixels, pixel_count, channel_count, order[i], amount);
        }
    }
    if (rng_next_uniform(rng) < augmentation->grayscale_probability) {
        color_apply_adjustment(pixels, pixel_count, channel_count, COLOR_SATURATION, 0);
    }
}

// (value / 255 - mean) / stddev.
static void normalize_pixels(const Preprocessing *preprocessing, float *pixels, int pixel_count) {
    int channel_count = preprocessing->channel_count;
    for (int channel = 0; channel < channel_count; channel++) {
        float scale = 1 / (255 * preprocessing->stddev[channel]);
        float shift = -preprocessing->mean[channel] / preprocessing->stddev[channel];
        for (int i = channel; i < pixel_count * channel_count; i += channel_count) {
            pixels[i] = pixels[i] * scale + shift;
        }
    }
}

void preprocessing_apply(const Preprocessing *preprocessing, const Image *image, Rng *rng,
                         float *output) {
    int channel_count = preprocessing->channel_count;
    int pixel_count = preprocessing->image_size * preprocessing->image_size;
    ImageTransform transform = rng ? sample_train_transform(preprocessing, image, rng)
                                   : create_eval_transform(preprocessing, image);
    transform_apply(image, &transform, channel_count, output);
    const Augmentation *augmentation = &preprocessing->augmentation;
    SquareImage view = {
        .pixels = output, .size = preprocessing->image_size, .channel_count = channel_count};
    if (rng) {
        augment_colors(augmentation, rng, output, pixel_count, channel_count);
        randaugment_apply_random_operations(view, augmentation->randaugment_operation_count, rng);
    }
    normalize_pixels(preprocessing, output, pixel_count);
    if (rng && augmentation->max_cutout_fraction > 0) {
        cutout_apply(view, (int)ceil(augmentation->max_cutout_fraction * view.size), rng);
    }
}
