#include "al/algorithms/purity_radius.h"
#include "nn/math/projection.h"
#include "tests/al/selection_helpers.h"

constexpr int POINT_COUNT = 3300;

// The points lie near a five-dimensional subspace, so that pairs are searched in a projection.
static Matrix create_low_rank_points(Rng *rng) {
    constexpr int rank = 5;
    constexpr int dimension = 64;
    Matrix factors = create_clustered_rows(rng, POINT_COUNT, rank, 4, 0.7F);
    Matrix noise = create_clustered_rows(rng, POINT_COUNT, dimension, 1, 1);
    float *values = ALLOCATE(float, (size_t)POINT_COUNT *dimension);
    for (int i = 0; i < POINT_COUNT; i++) {
        for (int j = 0; j < dimension; j++) {
            values[i * dimension + j] =
                0.1F * matrix_get_row(noise, i)[j] + matrix_get_row(factors, i)[j % rank] / 4;
        }
    }
    return (Matrix){.data = values, .row_count = POINT_COUNT, .column_count = dimension};
}

static double compute_expected_squared_radius(Matrix points, const int *assignments) {
    double *distances = ALLOCATE(double, POINT_COUNT);
    for (int i = 0; i < POINT_COUNT; i++) {
        distances[i] = INFINITY;
        for (int j = 0; j < POINT_COUNT; j++) {
            if (assignments[i] != assignments[j]) {
                distances[i] = fmin(distances[i], compute_reference_distance(points, i, j));
            }
        }
    }
    sort_doubles(distances, POINT_COUNT);
    return distances[POINT_COUNT / 20];
}

static const int *count_containing_balls(const RadiusGraph *graph) {
    AUTO_FREE int *center_indices = create_index_range(POINT_COUNT / 2);
    int *counts = ALLOCATE(int, POINT_COUNT);
    radius_graph_add_counts(graph, center_indices, POINT_COUNT / 2, 1, counts);
    return counts;
}

TEST(purity_radius_with_or_without_stored_edges_is_the_exact_percentile) {
    Rng rng = rng_create(4);
    Matrix points = create_low_rank_points(&rng);
    AUTO_FREE float *projection = (float *)project_for_radius_search(points, 0.05F).data;
    assert_non_null(projection);
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters = kmeans_fit(points, 4, 1, rng);
    double expected = compute_expected_squared_radius(points, clusters.assignments);

    [[gnu::cleanup(radius_graph_deinit)]] RadiusGraph stored = radius_graph_init(points);
    radius_graph_connect_by_purity(&stored, clusters.assignments, 1 << 30);
    assert_non_null(stored.edge_offsets);
    EXPECT_NEAR(stored.squared_radius, expected, 1e-7);

    [[gnu::cleanup(radius_graph_deinit)]] RadiusGraph scanned = radius_graph_init(points);
    radius_graph_connect_by_purity(&scanned, clusters.assignments, 10);
    assert_null(scanned.edge_offsets);
    EXPECT_NEAR(scanned.squared_radius, expected, 1e-7);

    assert_memory_equal(count_containing_balls(&stored), count_containing_balls(&scanned),
                        POINT_COUNT * sizeof(int));
}

TEST(probcover_with_cached_graph_selects_the_same_rows) {
    static const char *const settings[] = {"\"probcover\"",
                                           "{\"name\": \"probcover\", \"delta\": 0.3}",
                                           "{\"name\": \"probcover\", \"delta\": 1.5}"};
    Rng rng = rng_create(2);
    Matrix points = create_clustered_rows(&rng, 100, 6, 2, 0.7F);
    [[gnu::cleanup(pool_cache_deinit)]] PoolCache cache = {};
    for (int labeled_count = 0; labeled_count <= 40; labeled_count += 2) {
        PoolArrays arrays = {.features = points, .class_count = 2, .labeled_count = labeled_count};
        const MemoryPool *uncached = create_memory_pool(arrays);
        MemoryPool *cached = create_memory_pool(arrays);
        cached->pool.cache = &cache;
        for (int i = 0; i < COUNT_OF(settings); i++) {
            OWNED(Selection) *expected = run_selection(uncached, settings[i], 5, 1);
            OWNED(Selection) *actual = run_selection(cached, settings[i], 5, 1);
            assert_true(json_equals(get_notes(actual), get_notes(expected)));
            assert_memory_equal(actual->indices, expected->indices, 5 * sizeof(int));
        }
    }
}

RUN_CASES(CASE(purity_radius_with_or_without_stored_edges_is_the_exact_percentile),
          CASE(probcover_with_cached_graph_selects_the_same_rows))
