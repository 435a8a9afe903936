// Color augmentations, as torchvision defines them on floats. Images are interleaved RGB or
// grayscale, with values from 0 to 255.
#pragma once

typedef enum {
    COLOR_BRIGHTNESS,
    COLOR_CONTRAST,
    COLOR_SATURATION,
    COLOR_HUE,
    COLOR_ADJUSTMENT_COUNT
} ColorAdjustment;

// `amount` is a factor or, for COLOR_HUE, a rotation from -0.5 to 0.5 turns. A saturation factor of
// 0 converts to grayscale.
void color_apply_adjustment(float *pixels, int pixel_count, int channel_count,
                            ColorAdjustment adjustment, float amount);
