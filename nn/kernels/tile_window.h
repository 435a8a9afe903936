// Locates a convolution's tiles in an NHWC tensor.
#pragma once

#include "core/base/memory.h"
#include "nn/kernels/element.h"

// The pixels of one tile. Offsets and strides count elements.
typedef struct {
    ptrdiff_t origin; // of the top left pixel, which may lie in the padding
    ptrdiff_t row_stride;
    ptrdiff_t column_stride;
    ptrdiff_t next_tile_offset;
    unsigned row_mask;    // bit i is set if row i is inside the image
    unsigned column_mask; // bit j is set if column j is inside the image
    int image_index;
    bool is_first_in_image;
} TileWindow;

// Bit i is set if i < size and 0 <= start + i < extent. Requires start < extent.
ALWAYS_INLINE unsigned compute_bounds_mask(int start, int size, int extent) {
    // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): every tile starts before `extent`
    return ((1U << MIN(size, extent - start)) - 1) & ~((1U << MAX(-start, 0)) - 1);
}

// `step` is the distance in pixels between adjacent tiles, and `size` is the window's side.
ALWAYS_INLINE TileWindow locate_tile(const ConvTiling *tiling, int tile, int step, int padding,
                                     int size, int height, int width, int channel_count) {
    int batch_tile_row = tile / tiling->tile_column_count;
    int image_index = batch_tile_row / tiling->tile_row_count;
    int top = batch_tile_row % tiling->tile_row_count * step - padding;
    int left = tile % tiling->tile_column_count * step - padding;
    // After the last tile of a row comes the first tile of the next row or image.
    ptrdiff_t pixels_to_next_tile =
        left + padding + step < width
            ? step
            : (ptrdiff_t)MIN(step, height - top - padding) * width - left - padding;
    return (TileWindow){
        .origin = (((ptrdiff_t)image_index * height + top) * width + left) * channel_count,
        .row_stride = (ptrdiff_t)width * channel_count,
        .column_stride = channel_count,
        .next_tile_offset = pixels_to_next_tile * channel_count,
        .row_mask = compute_bounds_mask(top, size, height),
        .column_mask = compute_bounds_mask(left, size, width),
        .image_index = image_index,
        .is_first_in_image = top <= 0 && left <= 0,
    };
}

ALWAYS_INLINE TileWindow locate_input_tile(const ConvAlgorithm *algorithm, const ConvTiling *tiling,
                                           int tile) {
    return locate_tile(tiling, tile, algorithm->output_tile_size * algorithm->stride,
                       algorithm->padding, algorithm->input_tile_size, tiling->input_height,
                       tiling->input_width, tiling->input_channel_count);
}

ALWAYS_INLINE TileWindow locate_output_tile(const ConvAlgorithm *algorithm,
                                            const ConvTiling *tiling, int tile) {
    return locate_tile(tiling, tile, algorithm->output_tile_size, 0, algorithm->output_tile_size,
                       tiling->output_height, tiling->output_width, tiling->output_channel_count);
}

ALWAYS_INLINE bool window_is_inside_image(const TileWindow *window, int i, int j) {
    return __builtin_expect((window->row_mask >> i & 1) && (window->column_mask >> j & 1), 1);
}

ALWAYS_INLINE size_t window_get_index(const TileWindow *window, int i, int j, int channel) {
    return (size_t)(window->origin + channel + i * window->row_stride + j * window->column_stride);
}

// A window's rows are too short for the hardware prefetcher.
ALWAYS_INLINE void window_prefetch_next_tile(const TileWindow *window, const void *tensor,
                                             size_t index) {
    __builtin_prefetch((const Element *)tensor + index + window->next_tile_offset);
}

ALWAYS_INLINE FloatVector window_load(const TileWindow *window, const void *tensor, size_t index) {
    window_prefetch_next_tile(window, tensor, index);
    return tensor_load(tensor, index);
}
