// Neighbor smoothing against a reference that sorts all distances in f64.
#include "al/algorithms/smoothing.h"
#include "tests/al/selection_helpers.h"

static Matrix smooth_rows(Matrix points) {
    float *values = ALLOCATE(float, (size_t)points.row_count *points.column_count);
    smoothing_write_rows(points, values);
    points.data = values;
    return points;
}

static Matrix center_and_normalize(Matrix points) {
    size_t value_count = (size_t)points.row_count * points.column_count;
    AUTO_FREE float *means = matrix_compute_column_means(points);
    float *values = ALLOCATE(float, value_count);
    for (size_t i = 0; i < value_count; i++) {
        values[i] = points.data[i] - means[i % points.column_count];
    }
    points.data = values;
    matrix_normalize_rows(points, values);
    return points;
}

// 0.2 of each original row, plus 0.8 of the mean of `current` over its neighbors.
static Matrix run_reference_step(Matrix original, Matrix current, int neighbor_count) {
    int dimension = original.column_count;
    float *values = ALLOCATE(float, (size_t)original.row_count *dimension);
    double *negated_distances = ALLOCATE(double, original.row_count);
    for (int i = 0; i < original.row_count; i++) {
        for (int n = 0; n < original.row_count; n++) {
            negated_distances[n] = n == i ? -INFINITY : -compute_reference_distance(original, i, n);
        }
        AUTO_FREE int *order = argsort_descending(negated_distances, original.row_count);
        for (int j = 0; j < dimension; j++) {
            double sum = 0;
            for (int rank = 0; rank < neighbor_count; rank++) {
                sum += matrix_get_row(current, order[rank])[j];
            }
            values[i * dimension + j] =
                (float)(0.2 * matrix_get_row(original, i)[j] + 0.8 * sum / neighbor_count);
        }
    }
    current.data = values;
    return current;
}

static void expect_equal_rows(Matrix actual, Matrix expected) {
    for (int i = 0; i < actual.row_count * actual.column_count; i++) {
        EXPECT(fabsf(actual.data[i] - expected.data[i]) < 1e-5F, "value %d is %g, expected %g", i,
               actual.data[i], expected.data[i]);
    }
}

TEST(smoothing_equals_the_reference_also_in_place) {
    constexpr int neighbor_count = 3; // sqrt(330) / 6
    Rng rng = rng_create(1);
    Matrix points = create_clustered_rows(&rng, 330, 75, 4, 1);
    Matrix centered = center_and_normalize(points);
    Matrix expected = run_reference_step(centered, centered, neighbor_count);
    expected = run_reference_step(centered, expected, neighbor_count);
    matrix_normalize_rows(expected, (float *)expected.data);
    expect_equal_rows(smooth_rows(points), expected);
    smoothing_write_rows(points, (float *)points.data);
    expect_equal_rows(points, expected);
}

TEST(smoothing_of_a_tiny_pool_only_centers) {
    Rng rng = rng_create(2);
    Matrix points = create_clustered_rows(&rng, 35, 5, 2, 1);
    expect_equal_rows(smooth_rows(points), center_and_normalize(points));
}

static double compute_mean_cluster_distance(Matrix points, int first_row, int cluster_count) {
    double sum = 0;
    for (int i = first_row + cluster_count; i < points.row_count; i++) {
        sum += compute_reference_distance(points, i, i - cluster_count);
    }
    return sum / (points.row_count - first_row - cluster_count);
}

// The copies fill one cell with more rows than a search holds.
TEST(smoothing_of_a_large_pool_with_copies_tightens_its_clusters) {
    constexpr int cluster_count = 40;
    constexpr int copy_count = 5000;
    constexpr int dimension = 32;
    Rng rng = rng_create(3);
    Matrix points = create_clustered_rows(&rng, 15000, dimension, cluster_count, 0.5F);
    for (int i = 1; i < copy_count; i++) {
        memcpy((float *)matrix_get_row(points, i), points.data, dimension * sizeof(float));
    }
    Matrix centered = center_and_normalize(points);
    Matrix smoothed = smooth_rows(points);
    expect_equal_rows(matrix_slice_rows(smoothed, 0, copy_count), centered);
    double ratio = compute_mean_cluster_distance(smoothed, copy_count, cluster_count) /
                   compute_mean_cluster_distance(centered, copy_count, cluster_count);
    EXPECT(ratio < 0.25, "the squared distances within a cluster shrink by a factor of %g", ratio);
}

RUN_CASES(CASE(smoothing_equals_the_reference_also_in_place),
          CASE(smoothing_of_a_tiny_pool_only_centers),
          CASE(smoothing_of_a_large_pool_with_copies_tightens_its_clusters))
