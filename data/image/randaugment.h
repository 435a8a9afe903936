// RandAugment (Cubuk et al., 2020) with random magnitudes, and Cutout (DeVries and Taylor, 2017),
// as SCAN uses them.
#pragma once

#include "core/base/random.h"

// Interleaved RGB or grayscale.
typedef struct [[gnu::designated_init]] {
    float *pixels;
    int size; // the height and the width
    int channel_count;
} SquareImage;

typedef enum {
    RANDAUGMENT_IDENTITY,
    RANDAUGMENT_AUTOCONTRAST,
    RANDAUGMENT_EQUALIZE,
    RANDAUGMENT_SOLARIZE,   // the magnitude is the lowest value that is inverted
    RANDAUGMENT_POSTERIZE,  // the number of bits that are kept
    RANDAUGMENT_SATURATION, // this and the next three: a factor
    RANDAUGMENT_CONTRAST,
    RANDAUGMENT_BRIGHTNESS,
    RANDAUGMENT_SHARPNESS,
    RANDAUGMENT_ROTATE,  // degrees, counterclockwise
    RANDAUGMENT_SHEAR_X, // this and the rest: a fraction of the size
    RANDAUGMENT_SHEAR_Y,
    RANDAUGMENT_TRANSLATE_X,
    RANDAUGMENT_TRANSLATE_Y,
    RANDAUGMENT_OPERATION_COUNT
} RandAugmentOperation;

// As Pillow defines the operation, on values from 0 to 255.
void randaugment_apply_operation(SquareImage image, RandAugmentOperation operation,
                                 double magnitude);
// Applies `operation_count` operations, which are drawn with replacement.
void randaugment_apply_random_operations(SquareImage image, int operation_count, Rng *rng);

// Zeroes a square with a random center, and a random side of up to `max_size` pixels.
void cutout_apply(SquareImage image, int max_size, Rng *rng);
