#include "data/image/transform.h"

#include <math.h>

#include "core/base/memory.h"

// Red, green, blue and an unused lane, so that a pixel is one vector.
typedef float Pixel __attribute__((vector_size(16)));
typedef int32_t IntPixel __attribute__((vector_size(16)));

// One axis of an ImageTransform.
typedef struct [[gnu::designated_init]] {
    int source_size;
    int resized_size;
    int window_offset;
    int window_size;
} AxisTransform;

// Output position i is the weighted sum of tap_counts[i] source positions from first_taps[i] on.
typedef struct {
    int *first_taps;
    int *tap_counts;
    float *weights;
    int weight_stride;
    // The range of source positions that any output uses.
    int source_begin;
    int source_end;
} ResampleKernel;

ImageTransform transform_create_resize(const Image *image, int height, int width) {
    return (ImageTransform){
        .source = {.height = image->height, .width = image->width},
        .height = height,
        .width = width,
        .window = {.height = height, .width = width},
    };
}

static double evaluate_filter(Filter filter, double distance) {
    double x = fabs(distance);
    if (filter == FILTER_BILINEAR) {
        return x < 1 ? 1 - x : 0;
    }
    // Keys' cubic convolution with a = -0.5.
    if (x < 1) {
        return (1.5 * x - 2.5) * x * x + 1;
    }
    return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

static ResampleKernel create_resample_kernel(AllocationList *allocations, Filter filter,
                                             AxisTransform axis) {
    double scale = (double)axis.source_size / axis.resized_size;
    double filter_scale = fmax(scale, 1);
    double support = (filter == FILTER_BICUBIC ? 2 : 1) * filter_scale;
    int weight_stride = 2 * (int)ceil(support) + 1;
    int weight_count = axis.window_size * weight_stride;
    ResampleKernel kernel = {
        .first_taps = ALLOCATION_LIST_NEW(allocations, int, axis.window_size),
        .tap_counts = ALLOCATION_LIST_NEW(allocations, int, axis.window_size),
        .weights = ALLOCATION_LIST_NEW(allocations, float, weight_count),
        .weight_stride = weight_stride,
        .source_begin = axis.source_size,
        .source_end = 0,
    };
    // Positions outside the resized image keep no taps, and so become black.
    int output_end = MIN(axis.window_size, axis.resized_size - axis.window_offset);
    for (int i = MAX(-axis.window_offset, 0); i < output_end; i++) {
        double center = (axis.window_offset + i + 0.5) * scale;
        int begin = MAX((int)(center - support + 0.5), 0);
        int end = MIN((int)(center + support + 0.5), axis.source_size);
        if (axis.source_size == axis.resized_size) {
            begin = axis.window_offset + i;
            end = begin + 1;
        }
        float *weights = kernel.weights + (size_t)i * weight_stride;
        double weight_sum = 0;
        for (int tap = begin; tap < end; tap++) {
            float weight = (float)evaluate_filter(filter, (tap + 0.5 - center) / filter_scale);
            weights[tap - begin] = weight;
            weight_sum += weight;
        }
        for (int tap = begin; tap < end; tap++) {
            weights[tap - begin] /= (float)weight_sum;
        }
        kernel.first_taps[i] = begin;
        kernel.tap_counts[i] = end - begin;
        kernel.source_begin = MIN(kernel.source_begin, begin);
        kernel.source_end = MAX(kernel.source_end, end);
    }
    return kernel;
}

// `source` starts at kernel->source_begin. The result is rounded and clamped to 8 bits, as Pillow
// does after each of its two passes.
static Pixel resample_pixel(const ResampleKernel *kernel, int output_index, const Pixel *source,
                            ptrdiff_t source_stride) {
    const float *weights = kernel->weights + (size_t)output_index * kernel->weight_stride;
    int offset = kernel->first_taps[output_index] - kernel->source_begin;
    Pixel sum = {0.5F, 0.5F, 0.5F, 0.5F};
    for (int k = 0; k < kernel->tap_counts[output_index]; k++) {
        sum += weights[k] * source[(offset + k) * source_stride];
    }
    IntPixel level = __builtin_convertvector(sum, IntPixel);
    level &= level > 0;
    return __builtin_convertvector((level | (level > 255)) & 255, Pixel);
}

// The horizontal pass, on the source rows that the vertical pass reads.
static const Pixel *resample_rows(const Image *image, const ImageTransform *transform,
                                  ResampleKernel horizontal, ResampleKernel vertical,
                                  AllocationList *allocations) {
    Box source = transform->source;
    int output_width = transform->window.width;
    size_t output_pixel_count =
        (size_t)MAX(vertical.source_end - vertical.source_begin, 0) * output_width;
    Pixel *source_row = ALLOCATION_LIST_NEW_ALIGNED(allocations, Pixel, source.width);
    Pixel *output = ALLOCATION_LIST_NEW_ALIGNED(allocations, Pixel, output_pixel_count);
    ptrdiff_t channel_stride = image->channel_count == 3 ? image->channel_stride : 0;
    for (int y = vertical.source_begin; y < vertical.source_end; y++) {
        for (int x = horizontal.source_begin; x < horizontal.source_end; x++) {
            const uint8_t *samples = image->pixels + (source.top + y) * image->row_stride +
                                     (source.left + x) * image->column_stride;
            IntPixel pixel = {samples[0], samples[channel_stride], samples[2 * channel_stride]};
            source_row[x - horizontal.source_begin] = __builtin_convertvector(pixel, Pixel);
        }
        Pixel *output_row = output + (size_t)(y - vertical.source_begin) * output_width;
        for (int x = 0; x < output_width; x++) {
            output_row[x] = resample_pixel(&horizontal, x, source_row, 1);
        }
    }
    return output;
}

void transform_apply(const Image *image, const ImageTransform *transform, int channel_count,
                     float *output) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Box window = transform->window;
    AxisTransform x_axis = {
        .source_size = transform->source.width,
        .resized_size = transform->width,
        .window_offset = window.left,
        .window_size = window.width,
    };
    AxisTransform y_axis = {
        .source_size = transform->source.height,
        .resized_size = transform->height,
        .window_offset = window.top,
        .window_size = window.height,
    };
    ResampleKernel horizontal = create_resample_kernel(&allocations, transform->filter, x_axis);
    ResampleKernel vertical = create_resample_kernel(&allocations, transform->filter, y_axis);
    const Pixel *rows = resample_rows(image, transform, horizontal, vertical, &allocations);
    for (int y = 0; y < window.height; y++) {
        for (int x = 0; x < window.width; x++) {
            int column = transform->flip_horizontally ? window.width - 1 - x : x;
            Pixel pixel = resample_pixel(&vertical, y, rows + column, window.width);
            if (channel_count == 3) {
                memcpy(output, &pixel, 3 * sizeof(float));
            } else if (image->channel_count == 1) {
                *output = pixel[0];
            } else {
                *output = 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
            }
            output += channel_count;
        }
    }
}

Image image_create_thumbnail(const Image *image, int max_size) {
    double scale = fmin(1, (double)max_size / MAX(image->height, image->width));
    int height = (int)fmax(1, round(image->height * scale));
    int width = (int)fmax(1, round(image->width * scale));
    size_t sample_count = (size_t)height * width * image->channel_count;
    AUTO_FREE float *values = NEW(float, sample_count);
    ImageTransform transform = transform_create_resize(image, height, width);
    transform_apply(image, &transform, image->channel_count, values);
    uint8_t *pixels = NEW(uint8_t, sample_count);
    for (size_t i = 0; i < sample_count; i++) {
        pixels[i] = (uint8_t)values[i];
    }
    return image_from_pixels(pixels, height, width, image->channel_count);
}
