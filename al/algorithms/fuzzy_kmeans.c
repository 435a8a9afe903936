#include <math.h>

#include "al/algorithms/kmeans.h"
#include "core/base/context.h"
#include "core/base/memory.h"
#include "nn/kernels/rows.h"

static constexpr int ITERATION_COUNT = 30;

// A membership is inversely proportional to the squared distance.
static void update_memberships(Matrix points, Matrix centers, float *memberships) {
    const RowKernels *kernels = row_kernels_get_current();
#pragma omp parallel for
    for (int i = 0; i < points.row_count; i++) {
        float *row = memberships + (size_t)i * centers.row_count;
        float sum = 0;
        for (int c = 0; c < centers.row_count; c++) {
            float squared_distance = kernels->compute_squared_distance(
                matrix_get_row(points, i), matrix_get_row(centers, c), points.column_count);
            row[c] = 1 / (squared_distance + 1e-20F);
            sum += row[c];
        }
        for (int c = 0; c < centers.row_count; c++) {
            row[c] /= sum;
        }
    }
}

// A center is the mean of the points, weighted by their squared memberships. Squares `memberships`
// in place.
static void update_centers(Matrix points, float *memberships, int cluster_count, float *centers) {
    AUTO_FREE double *weight_sums = NEW(double, cluster_count);
    for (int c = 0; c < cluster_count; c++) {
        weight_sums[c] = 1e-30;
    }
    for (int i = 0; i < points.row_count; i++) {
        float *row = memberships + (size_t)i * cluster_count;
        for (int c = 0; c < cluster_count; c++) {
            row[c] *= row[c];
            weight_sums[c] += row[c];
        }
    }
    Matrix weights = {
        .data = memberships, .row_count = points.row_count, .column_count = cluster_count};
    matrix_multiply(weights, points, MULTIPLY_AT_B, centers);
    for (int c = 0; c < cluster_count; c++) {
        float *center = centers + (size_t)c * points.column_count;
        for (int j = 0; j < points.column_count; j++) {
            center[j] = (float)(center[j] / weight_sums[c]);
        }
    }
}

void fuzzy_kmeans_fit(Matrix points, KMeansResult *clusters, float *log_memberships) {
    int cluster_count = clusters->cluster_count;
    Matrix centers = {
        .data = clusters->centers, .row_count = cluster_count, .column_count = points.column_count};
    float *memberships = log_memberships;
    for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        context_throw_if_canceled();
        update_memberships(points, centers, memberships);
        update_centers(points, memberships, cluster_count, clusters->centers);
    }
    update_memberships(points, centers, memberships);
    size_t membership_count = (size_t)points.row_count * cluster_count;
    for (size_t i = 0; i < membership_count; i++) {
        log_memberships[i] = logf(fmaxf(memberships[i], 1e-37F));
    }
}
