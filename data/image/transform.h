// Cropping, resizing and flipping, with Pillow's antialiasing filters and rounding.
#pragma once

#include "data/image/image.h"

typedef struct {
    int top;
    int left;
    int height;
    int width;
} Box;

typedef enum {
    FILTER_BILINEAR,
    FILTER_BICUBIC
} Filter;

// Crops `source` from an image, resizes it to `height` x `width`, and crops `window` from that.
// The part of `window` outside the resized image is black.
typedef struct {
    Box source;
    int height;
    int width;
    Box window;
    Filter filter;
    bool flip_horizontally;
} ImageTransform;

// Resizes the whole image.
ImageTransform transform_create_resize(const Image *image, int height, int width);

// Writes the window as interleaved values from 0 to 255. Grayscale is repeated to fill three
// channels, and color is reduced to its luma to fill one.
void transform_apply(const Image *image, const ImageTransform *transform, int channel_count,
                     float *output);

// A copy that is at most `max_size` pixels high and wide.
Image image_create_thumbnail(const Image *image, int max_size);
