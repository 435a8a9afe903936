#include "al/algorithms/greedy_seeding.h"
#include "al/algorithms/kmeans.h"
#include "tests/al/selection_helpers.h"

typedef struct {
    Matrix points;
    const int *labels;
    int class_count;
} LabeledPoints;

// Class 0 has `first_class_size` points, and each other class has `class_size`.
static LabeledPoints create_classes(int class_count, int first_class_size, int class_size,
                                    float stddev) {
    constexpr int dimension = 32;
    Rng rng = rng_create(1);
    int point_count = first_class_size + (class_count - 1) * class_size;
    const float *means = create_random_floats(&rng, (size_t)class_count * dimension);
    float *values = create_random_floats(&rng, (size_t)point_count * dimension);
    int *labels = ALLOCATE(int, point_count);
    for (int i = 0; i < point_count; i++) {
        labels[i] = i < first_class_size ? 0 : 1 + (i - first_class_size) / class_size;
        for (int j = 0; j < dimension; j++) {
            values[i * dimension + j] *= stddev;
            values[i * dimension + j] += means[labels[i] * dimension + j];
        }
    }
    return (LabeledPoints){
        .points = {.data = values, .row_count = point_count, .column_count = dimension},
        .labels = labels,
        .class_count = class_count};
}

// The number of seeds, of 40, for which TypiClust selects no point of some class.
static int count_incomplete_selections(LabeledPoints data) {
    const MemoryPool *memory =
        create_memory_pool((PoolArrays){.features = data.points, .class_count = data.class_count});
    int incomplete_count = 0;
    for (int seed = 0; seed < 40; seed++) {
        OWNED(Selection) *selection =
            run_selection(memory, "\"typiclust\"", data.class_count, seed);
        bool *is_selected = ALLOCATE(bool, data.class_count);
        for (int i = 0; i < data.class_count; i++) {
            is_selected[data.labels[selection->indices[i]]] = true;
        }
        incomplete_count += memchr(is_selected, false, data.class_count) != nullptr;
    }
    return incomplete_count;
}

TEST(typiclust_with_separated_classes_selects_every_class) {
    assert_in_range(count_incomplete_selections(create_classes(12, 40, 40, 0.12F)), 0, 1);
}

TEST(typiclust_with_sampled_seeding_selects_every_class) {
    assert_in_range(count_incomplete_selections(create_classes(40, 60, 60, 0.08F)), 0, 1);
}

// A uniform sample of 512 points would omit one of the small classes for most seeds.
TEST(kmeans_finds_small_classes_in_a_large_pool) {
    LabeledPoints data = create_classes(8, 20000, 10, 0.005F);
    for (int seed = 0; seed < 10; seed++) {
        KMeansResult clusters = kmeans_fit(data.points, data.class_count, 1, rng_create(seed));
        for (int c = 0; c < clusters.cluster_count; c++) {
            EXPECT(clusters.cluster_sizes[c] == 10 || clusters.cluster_sizes[c] == 20000,
                   "seed %d: cluster %d has %d points", seed, c, clusters.cluster_sizes[c]);
        }
        kmeans_result_deinit(&clusters);
    }
}

static Neighbor *find_nearest_centers(Matrix points, const float *centers, int center_count) {
    Matrix matrix = {
        .data = centers, .row_count = center_count, .column_count = points.column_count};
    return allocation_list_add(
        &scratch,
        neighbors_find_nearest(row_set_from_matrix(matrix), row_set_from_matrix(points), 1, false));
}

static void expect_nearest_center_assignments(Matrix points, int center_count) {
    float *centers = ALLOCATE(float, (size_t)center_count *points.column_count);
    const Neighbor *actual = allocation_list_add(
        &scratch, greedy_seeding_select_centers(points, center_count, rng_create(3), centers));
    assert_memory_equal(actual, find_nearest_centers(points, centers, center_count),
                        points.row_count * sizeof *actual);

    KMeansResult clusters = kmeans_fit(points, center_count, 1, rng_create(3));
    const Neighbor *expected = find_nearest_centers(points, clusters.centers, center_count);
    for (int i = 0; i < points.row_count; i++) {
        assert_int_equal(clusters.assignments[i], expected[i].column);
    }
    EXPECT_NEAR(clusters.inertia, neighbors_sum_distances(expected, points.row_count), 0);
    kmeans_result_deinit(&clusters);
}

TEST(kmeans_incremental_assignments_equal_a_full_search) {
    Rng rng = rng_create(2);
    static const int point_counts[] = {1, 50, 512, 513, 3000};
    for (int i = 0; i < COUNT_OF(point_counts); i++) {
        Matrix points = create_clustered_rows(&rng, point_counts[i], 9, 7, 0.3F);
        expect_nearest_center_assignments(points, 1);
        expect_nearest_center_assignments(points, MIN(20, points.row_count));
        expect_nearest_center_assignments(points, MIN(1100, points.row_count));
    }
    Matrix duplicates = create_clustered_rows(&rng, 2000, 9, 5, 0);
    expect_nearest_center_assignments(duplicates, 5);
    expect_nearest_center_assignments(duplicates, 12);
}

TEST(kmeans_with_empty_cluster_restarts_it_at_the_farthest_point) {
    Matrix points = {.data = (float[]){0, 1, 10}, .row_count = 3, .column_count = 1};
    Matrix centers = {.data = (float[]){1, 100}, .row_count = 2, .column_count = 1};
    KMeansResult clusters = kmeans_fit_from_centers(points, centers, 0);
    assert_memory_equal(clusters.assignments, ((int[]){0, 0, 1}), 3 * sizeof(int));
    EXPECT_NEAR(clusters.inertia, 0.5, 1e-6);
    kmeans_result_deinit(&clusters);
}

TEST(kmeans_does_not_depend_on_the_thread_count) {
    Matrix points = create_clustered_rows(&(Rng){.state = 4}, 3000, 16, 30, 0.4F);
    set_thread_count(1);
    KMeansResult expected = kmeans_fit(points, 200, 1, rng_create(5));
    set_thread_count(3);
    KMeansResult actual = kmeans_fit(points, 200, 1, rng_create(5));
    assert_memory_equal(actual.centers, expected.centers,
                        sizeof(float) * 200 * points.column_count);
    kmeans_result_deinit(&expected);
    kmeans_result_deinit(&actual);
}

RUN_CASES(CASE(typiclust_with_separated_classes_selects_every_class),
          CASE(typiclust_with_sampled_seeding_selects_every_class),
          CASE(kmeans_finds_small_classes_in_a_large_pool),
          CASE(kmeans_incremental_assignments_equal_a_full_search),
          CASE(kmeans_with_empty_cluster_restarts_it_at_the_farthest_point),
          CASE(kmeans_does_not_depend_on_the_thread_count))
