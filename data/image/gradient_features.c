#include "data/image/gradient_features.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"

constexpr int DIRECTION_COUNT = 8;
constexpr int POOL_STRIDE = 4;
constexpr int POOL_RADIUS = 6;

static int count_cells_per_axis(int image_size) {
    return CEIL_DIV(image_size - POOL_STRIDE / 2, POOL_STRIDE);
}

int gradient_features_get_dimension(int image_size) {
    return count_cells_per_axis(image_size) * count_cells_per_axis(image_size) * DIRECTION_COUNT;
}

// Zero outside the image.
static float get_pixel(const float *image, int image_size, int y, int x) {
    bool is_inside = y >= 0 && y < image_size && x >= 0 && x < image_size;
    return is_inside ? image[y * image_size + x] : 0;
}

static float interpolate_bilinear(const float *image, int image_size, double y, double x) {
    int top = (int)floor(y);
    int left = (int)floor(x);
    float y_fraction = (float)(y - top);
    float x_fraction = (float)(x - left);
    float upper = (1 - x_fraction) * get_pixel(image, image_size, top, left) +
                  x_fraction * get_pixel(image, image_size, top, left + 1);
    float lower = (1 - x_fraction) * get_pixel(image, image_size, top + 1, left) +
                  x_fraction * get_pixel(image, image_size, top + 1, left + 1);
    return (1 - y_fraction) * upper + y_fraction * lower;
}

// Moves the center of mass to the center, and shears the rows so that x and y are uncorrelated.
static void deskew_image(const float *image, int image_size, float *output) {
    double mass = 1e-12;
    double sum_y = 0;
    double sum_x = 0;
    double sum_yy = 0;
    double sum_xy = 0;
    for (int y = 0; y < image_size; y++) {
        for (int x = 0; x < image_size; x++) {
            double value = image[y * image_size + x];
            mass += value;
            sum_y += value * y;
            sum_x += value * x;
            sum_yy += value * y * y;
            sum_xy += value * x * y;
        }
    }
    double mean_y = sum_y / mass;
    double mean_x = sum_x / mass;
    double variance_y = sum_yy / mass - mean_y * mean_y;
    double shear = variance_y > 1e-3 ? (sum_xy / mass - mean_x * mean_y) / variance_y : 0;
    double center = (image_size - 1) / 2.0;
    for (int y = 0; y < image_size; y++) {
        for (int x = 0; x < image_size; x++) {
            output[y * image_size + x] = interpolate_bilinear(
                image, image_size, y - center + mean_y, x - center + mean_x + shear * (y - center));
        }
    }
}

// `bins` has DIRECTION_COUNT zeros on entry.
static void bin_gradient(const float *image, int image_size, int y, int x, float *bins) {
    float gradient_x = 0;
    float gradient_y = 0;
    for (int i = -1; i <= 1; i++) {
        float weight = i == 0 ? 2 : 1;
        gradient_x += weight * (get_pixel(image, image_size, y + i, x + 1) -
                                get_pixel(image, image_size, y + i, x - 1));
        gradient_y += weight * (get_pixel(image, image_size, y + 1, x + i) -
                                get_pixel(image, image_size, y - 1, x + i));
    }
    if (gradient_x == 0 && gradient_y == 0) {
        return;
    }
    float magnitude = sqrtf(gradient_x * gradient_x + gradient_y * gradient_y);
    float position =
        atan2f(gradient_y, gradient_x) * (float)(DIRECTION_COUNT / (2 * M_PI)) + DIRECTION_COUNT;
    int lower_bin = (int)position;
    float fraction = position - (float)lower_bin;
    bins[lower_bin % DIRECTION_COUNT] = magnitude * (1 - fraction);
    bins[(lower_bin + 1) % DIRECTION_COUNT] = magnitude * fraction;
}

// Pools each row of `input` along its length, and writes the result transposed.
static void pool_rows(const float *input, int row_count, int row_length, const float *weights,
                      float *output) {
    int cell_count = count_cells_per_axis(row_length);
    for (int row = 0; row < row_count; row++) {
        for (int cell = 0; cell < cell_count; cell++) {
            int center = POOL_STRIDE / 2 + cell * POOL_STRIDE;
            int end = MIN(center + POOL_RADIUS + 1, row_length);
            float sums[DIRECTION_COUNT] = {};
            for (int x = MAX(center - POOL_RADIUS, 0); x < end; x++) {
                const float *bins = input + (size_t)(row * row_length + x) * DIRECTION_COUNT;
                for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
                    sums[direction] += weights[abs(x - center)] * bins[direction];
                }
            }
            memcpy(output + (size_t)(cell * row_count + row) * DIRECTION_COUNT, sums, sizeof sums);
        }
    }
}

void gradient_features_compute(const float *image, int image_size, float *features) {
    size_t pixel_count = (size_t)image_size * image_size;
    AUTO_FREE float *scratch = NEW(float, (1 + 2 * DIRECTION_COUNT) * pixel_count);
    float *deskewed = scratch;
    float *bins = deskewed + pixel_count;
    float *pooled_rows = bins + pixel_count * DIRECTION_COUNT;
    deskew_image(image, image_size, deskewed);
    for (int y = 0; y < image_size; y++) {
        for (int x = 0; x < image_size; x++) {
            bin_gradient(deskewed, image_size, y, x,
                         bins + (size_t)(y * image_size + x) * DIRECTION_COUNT);
        }
    }
    float weights[POOL_RADIUS + 1];
    for (int i = 0; i <= POOL_RADIUS; i++) {
        weights[i] = expf((float)(-i * i) / 8);
    }
    pool_rows(bins, image_size, image_size, weights, pooled_rows);
    pool_rows(pooled_rows, count_cells_per_axis(image_size), image_size, weights, features);
    int dimension = gradient_features_get_dimension(image_size);
    for (int i = 0; i < dimension; i++) {
        features[i] = sqrtf(features[i]);
    }
}
