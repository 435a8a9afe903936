#include "data/image/image.h"

#include <stdlib.h>

Image image_from_pixels(uint8_t *pixels, int height, int width, int channel_count) {
    return (Image){
        .pixels = pixels,
        .height = height,
        .width = width,
        .channel_count = channel_count,
        .row_stride = (ptrdiff_t)width * channel_count,
        .column_stride = channel_count,
        .channel_stride = 1,
        .owned_pixels = pixels,
    };
}

void image_deinit(Image *image) {
    free(image->owned_pixels);
    *image = (Image){};
}

void image_apply_orientation(Image *image, int orientation) {
    // Orientations 5 to 8 are 1 to 4 after a transposition.
    if (orientation >= 5) {
        Image stored = *image;
        image->height = stored.width;
        image->width = stored.height;
        image->row_stride = stored.column_stride;
        image->column_stride = stored.row_stride;
        orientation -= 4;
    }
    if (orientation == 2 || orientation == 3) {
        image->pixels += (image->width - 1) * image->column_stride;
        image->column_stride = -image->column_stride;
    }
    if (orientation == 3 || orientation == 4) {
        image->pixels += (image->height - 1) * image->row_stride;
        image->row_stride = -image->row_stride;
    }
}
