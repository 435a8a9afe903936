// Resizes a position embedding to another grid, as PyTorch's bicubic interpolation does.
#include <math.h>

#include "nn/models/vit_internal.h"

// Keys' cubic convolution kernel with the parameter `a`.
static double evaluate_cubic_kernel(double distance, double a) {
    double x = fabs(distance);
    if (x < 1) {
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    }
    if (x < 2) {
        return a * (((x - 5) * x + 8) * x - 4);
    }
    return 0;
}

// The output_size x input_size weights along one axis. timm uses the antialiased form, which
// truncates the kernel at the border; transformers uses the plain one, which replicates the border.
static double *create_resize_weights(int input_size, int output_size, bool is_antialiased) {
    double *weights = NEW(double, (size_t)output_size *input_size);
    double scale = (double)input_size / output_size;
    double kernel_scale = is_antialiased ? fmax(scale, 1) : 1;
    double a = is_antialiased ? -0.5 : -0.75;
    int padding = is_antialiased ? 0 : 2;
    for (int i = 0; i < output_size; i++) {
        double *row = weights + (size_t)i * input_size;
        double sum = 0;
        for (int j = -padding; j < input_size + padding; j++) {
            double weight = evaluate_cubic_kernel((j + 0.5 - (i + 0.5) * scale) / kernel_scale, a);
            row[MIN(MAX(j, 0), input_size - 1)] += weight;
            sum += weight;
        }
        for (int j = 0; j < input_size; j++) {
            row[j] /= sum;
        }
    }
    return weights;
}

// The product of the resizes to and from the intermediate grid. DINOv2 is trained on particular
// samples of a fine grid, and its other samples act as noise; an antialiased resize of the trained
// samples does not.
static double *create_axis_weights(const VitShape *shape, int output_size) {
    int input_size = shape->trained_grid_size;
    int intermediate_size =
        shape->intermediate_grid_size ? shape->intermediate_grid_size : output_size;
    AUTO_FREE double *first =
        create_resize_weights(input_size, intermediate_size, shape->antialiases_positions);
    AUTO_FREE double *second = create_resize_weights(intermediate_size, output_size, true);
    double *weights = NEW(double, (size_t)output_size *input_size);
    for (int i = 0; i < output_size; i++) {
        for (int j = 0; j < input_size; j++) {
            for (int k = 0; k < intermediate_size; k++) {
                weights[i * input_size + j] +=
                    second[i * intermediate_size + k] * first[k * input_size + j];
            }
        }
    }
    return weights;
}

void vit_resize_positions(const VitShape *shape, const float *stored, int grid_size,
                          float *resized) {
    size_t dimension = shape->dimension;
    size_t input_size = shape->trained_grid_size;
    size_t output_size = grid_size;
    AUTO_FREE double *weights = create_axis_weights(shape, grid_size);
    for (size_t output = 0; output < output_size * output_size; output++) {
        const double *row_weights = weights + output / output_size * input_size;
        const double *column_weights = weights + output % output_size * input_size;
        for (size_t input = 0; input < input_size * input_size; input++) {
            float weight =
                (float)(row_weights[input / input_size] * column_weights[input % input_size]);
            if (weight == 0) {
                continue;
            }
            for (size_t j = 0; j < dimension; j++) {
                resized[output * dimension + j] += weight * stored[input * dimension + j];
            }
        }
    }
}
