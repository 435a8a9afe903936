// BADGE: k-means++ seeding on the last layer's gradients. A gradient is the outer product of a
// residual r = p - onehot(argmax p) and the features f. It is never materialized, because
// <r1 x f1, r2 x f2> = <r1, r2> <f1, f2>.
#include <math.h>

#include "al/algorithms/seeding.h"
#include "al/selection/strategy.h"
#include "nn/kernels/rows.h"

// Points are numbered by their position in `row_indices`.
typedef struct {
    const RowKernels *kernels;
    const int *row_indices;
    Matrix features;
    Matrix probabilities;
    int *predicted_labels;
    double *feature_norms;
    double *squared_gradient_norms;
} GradientEmbedding;

static double compute_residual_dot_product(const GradientEmbedding *gradients, int a, int b) {
    const float *p = matrix_get_row(gradients->probabilities, gradients->row_indices[a]);
    const float *q = matrix_get_row(gradients->probabilities, gradients->row_indices[b]);
    int label_a = gradients->predicted_labels[a];
    int label_b = gradients->predicted_labels[b];
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int c = 0; c < gradients->probabilities.column_count; c++) {
        sum += (double)(p[c] - (float)(c == label_a)) * (q[c] - (float)(c == label_b));
    }
    return sum;
}

static double compute_feature_dot_product(const GradientEmbedding *gradients, int a, int b) {
    Matrix features = gradients->features;
    return gradients->kernels->compute_dot_product(
        matrix_get_row(features, gradients->row_indices[a]),
        matrix_get_row(features, gradients->row_indices[b]), features.column_count);
}

// Two lower bounds, from the triangle and Cauchy-Schwarz inequalities, avoid most dot products.
static double compute_gradient_distance(const void *context, int a, int b, double limit) {
    const GradientEmbedding *gradients = context;
    const double *squared_norms = gradients->squared_gradient_norms;
    double norm_difference = sqrt(squared_norms[a]) - sqrt(squared_norms[b]);
    if (norm_difference * norm_difference >= limit) {
        return limit;
    }
    double squared_norm_sum = squared_norms[a] + squared_norms[b];
    double residual_product = compute_residual_dot_product(gradients, a, b);
    double max_cross_term =
        2 * fabs(residual_product) * gradients->feature_norms[a] * gradients->feature_norms[b];
    if (squared_norm_sum - max_cross_term >= limit) {
        return limit;
    }
    return squared_norm_sum - 2 * residual_product * compute_feature_dot_product(gradients, a, b);
}

static void compute_norms(GradientEmbedding *gradients, int point_count) {
    Matrix probabilities = gradients->probabilities;
#pragma omp parallel for
    for (int i = 0; i < point_count; i++) {
        const float *row = matrix_get_row(probabilities, gradients->row_indices[i]);
        gradients->predicted_labels[i] = vector_argmax(row, probabilities.column_count);
        double squared_feature_norm = compute_feature_dot_product(gradients, i, i);
        gradients->feature_norms[i] = sqrt(squared_feature_norm);
        gradients->squared_gradient_norms[i] =
            compute_residual_dot_product(gradients, i, i) * squared_feature_norm;
    }
}

static int find_largest_gradient(const GradientEmbedding *gradients, int point_count) {
    int largest = 0;
    for (int i = 1; i < point_count; i++) {
        if (gradients->squared_gradient_norms[i] > gradients->squared_gradient_norms[largest]) {
            largest = i;
        }
    }
    return largest;
}

static bool select_badge(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    int point_count = pool->unlabeled_count;
    GradientEmbedding gradients = {
        .kernels = row_kernels_get_current(),
        .row_indices = pool->unlabeled_indices,
        .predicted_labels = ALLOCATION_LIST_NEW(request->allocations, int, point_count),
        .feature_norms = ALLOCATION_LIST_NEW(request->allocations, double, point_count),
        .squared_gradient_norms = ALLOCATION_LIST_NEW(request->allocations, double, point_count)};
    if (!pool_get_matrix(pool, INPUT_FEATURES, &gradients.features, error) ||
        !pool_get_matrix(pool, INPUT_PROBABILITIES, &gradients.probabilities, error)) {
        return false;
    }
    compute_norms(&gradients, point_count);

    int *positions = ALLOCATION_LIST_NEW(request->allocations, int, request->budget);
    positions[0] = find_largest_gradient(&gradients, point_count);
    MetricSpace space = {.compute_distance = compute_gradient_distance,
                         .context = &gradients,
                         .point_count = point_count};
    seeding_select_points(space, request->rng, positions, request->budget);
    for (int i = 0; i < request->budget; i++) {
        selection->indices[i] = pool->unlabeled_indices[positions[i]];
    }
    return true;
}

const Strategy BADGE_STRATEGY = {
    .name = "badge",
    .summary = "k-means++ seeding on the gradients of the last layer",
    .required_inputs = INPUT_FEATURES | INPUT_PROBABILITIES,
    .select = select_badge,
};
