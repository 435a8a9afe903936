// Converts an image to a network's input: geometric transform, color augmentation, normalization.
#pragma once

#include "core/base/random.h"
#include "data/image/transform.h"

// ImageNet's statistics, as initializers of `mean` and `stddev`.
#define IMAGENET_MEAN {0.485F, 0.456F, 0.406F}
#define IMAGENET_STDDEV {0.229F, 0.224F, 0.225F}

// The random changes to a training image. A field of 0 disables its change.
typedef struct [[gnu::designated_init]] {
    // A random crop after padding with black by this fraction of `image_size`.
    double max_shift_fraction;
    // torchvision's RandomResizedCrop, from this fraction of the area up to all of it.
    double min_crop_area_fraction;
    // torchvision's ColorJitter is applied with this probability.
    double color_jitter_probability;
    // Brightness, contrast and saturation are scaled by factors from 1 - this to 1 + this.
    double color_jitter_strength;
    double max_hue_shift; // in turns
    double grayscale_probability;
    int randaugment_operation_count;
    // Cutout's largest side, as a fraction of `image_size`. It is filled with the mean color.
    double max_cutout_fraction;
} Augmentation;

// SimCLR's crops and color distortion, as it applies them to CIFAR.
extern const Augmentation STRONG_AUGMENTATION;
// SCAN's four RandAugment operations and Cutout.
extern const Augmentation RANDAUGMENT_AUGMENTATION;

typedef struct {
    int image_size;
    int channel_count;
    int resize_size; // the shorter side in the evaluation transform, before the center crop
    bool squashes;   // both sides are resized to `resize_size`
    // The model's library keeps the aspect ratio and does not crop, which a square input cannot.
    bool requires_square_images;
    Filter filter;
    bool center_rounds_down; // as in transformers; torchvision rounds half to even
    float mean[3];
    float stddev[3];
    Augmentation augmentation;
    bool allow_horizontal_flip;
} Preprocessing;

ImageTransform create_eval_transform(const Preprocessing *preprocessing, const Image *image);
ImageTransform sample_train_transform(const Preprocessing *preprocessing, const Image *image,
                                      Rng *rng);

// Writes one normalized HWC image to `output`. It is augmented unless `rng` is nullptr.
void preprocessing_apply(const Preprocessing *preprocessing, const Image *image, Rng *rng,
                         float *output);
