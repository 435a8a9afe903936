#include "al/algorithms/discriminant.h"

#include "al/algorithms/feature_hashing.h"
#include "core/base/memory.h"
#include "nn/kernels/rows.h"
#include "nn/math/inverse.h"

// Bounds the weights where each class is one repeated row. Rows have a norm of about 1.
constexpr double MIN_WITHIN_CLASS_TRACE = 1e-3;
constexpr float EMPTY_CLASS_BIAS = -1e9F;

// Writes the mean of each class, and subtracts the scatter between the classes from `scatter`.
static void separate_class_means(Matrix points, Matrix memberships, const float *class_fractions,
                                 float *means, float *scatter) {
    size_t dimension = points.column_count;
    int class_count = memberships.column_count;
    AUTO_FREE float *negated_sums = NEW(float, class_count *dimension);
    matrix_multiply(memberships, points, MULTIPLY_AT_B, means);
    for (size_t i = 0; i < class_count * dimension; i++) {
        float class_size = class_fractions[i / dimension] * (float)points.row_count;
        negated_sums[i] = -means[i];
        means[i] = class_size > 0 ? means[i] / class_size : 0;
    }
    Matrix left = {.data = means, .row_count = class_count, .column_count = points.column_count};
    Matrix right = left;
    right.data = negated_sums;
    matrix_multiply(left, right, MULTIPLY_AT_B | MULTIPLY_ACCUMULATE, scatter);
}

// Replaces the scatter of `row_count` rows by the inverse of their shrunk covariance.
static void invert_covariance(float *scatter, int dimension, int row_count, double shrinkage) {
    double trace = 0;
    for (int i = 0; i < dimension * dimension; i++) {
        scatter[i] /= (float)row_count;
        trace += i % (dimension + 1) == 0 ? scatter[i] : 0;
    }
    Matrix covariance = {.data = scatter, .row_count = dimension, .column_count = dimension};
    matrix_invert_with_ridge(covariance, shrinkage * MAX(trace, MIN_WITHIN_CLASS_TRACE) / dimension,
                             scatter);
}

void discriminant_fit(RowSet rows, Matrix memberships, double shrinkage, float *head) {
    int column_count = rows.matrix.column_count;
    int dimension = feature_hashing_get_dimension(column_count);
    size_t class_count = memberships.column_count;
    // Any center gives the same classifier, and one near the mean keeps the scatter accurate.
    AUTO_FREE float *center = matrix_compute_column_means(rows.matrix);
    AUTO_FREE float *values = feature_hashing_gather_rows(rows, center);
    Matrix points = {.data = values, .row_count = rows.row_count, .column_count = dimension};
    AUTO_FREE float *precision = NEW_ALIGNED(float, (size_t)dimension *dimension);
    AUTO_FREE float *means = NEW_ALIGNED(float, class_count *dimension);
    matrix_multiply(points, points, MULTIPLY_AT_B, precision);
    AUTO_FREE float *class_fractions = matrix_compute_column_means(memberships);
    separate_class_means(points, memberships, class_fractions, means, precision);
    invert_covariance(precision, dimension, rows.row_count, shrinkage);

    AUTO_FREE float *hashed_weights = NEW_ALIGNED(float, class_count *dimension);
    matrix_multiply(
        (Matrix){.data = means, .row_count = (int)class_count, .column_count = dimension},
        (Matrix){.data = precision, .row_count = dimension, .column_count = dimension}, MULTIPLY_AB,
        hashed_weights);
    const RowKernels *kernels = row_kernels_get_current();
    float *biases = head + class_count * column_count;
    for (size_t label = 0; label < class_count; label++) {
        const float *hashed_row = hashed_weights + label * dimension;
        float *weights = head + label * column_count;
        feature_hashing_expand_weights(hashed_row, column_count, weights);
        biases[label] =
            -kernels->compute_dot_product(hashed_row, means + label * dimension, dimension) / 2 -
            kernels->compute_dot_product(weights, center, column_count);
        if (class_fractions[label] == 0) {
            biases[label] = EMPTY_CLASS_BIAS;
        }
    }
}
