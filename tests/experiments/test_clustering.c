// The SCBS clustering: its store key, and its choice among ClusterGAN's restarts.
#include "al/algorithms/spectral.h"
#include "al/algorithms/spectral_partition.h"
#include "experiments/embeddings/clustering.h"
#include "tests/support/matrix_fixtures.h"

constexpr int ROW_COUNT = 120;
constexpr int CLUSTER_COUNT = 4;

static ClusteringConfig parse_config(const char *settings) {
    ClusteringConfig config;
    ASSERT_SUCCESS(
        clustering_config_init(&config, track_json(json_parse_trusted(settings)), &error));
    return config;
}

static float *compute_memberships(const char *settings, Matrix points) {
    [[gnu::cleanup(clustering_config_deinit)]] ClusteringConfig config = parse_config(settings);
    float *memberships = ALLOCATE(float, (ROW_COUNT * CLUSTER_COUNT));
    ASSERT_SUCCESS(
        clustering_compute_memberships(&config, points, CLUSTER_COUNT, 1, memberships, &error));
    return memberships;
}

static Matrix create_points(void) {
    Rng rng = rng_create(1);
    return create_clustered_rows(&rng, ROW_COUNT, 16, CLUSTER_COUNT, 0.1F);
}

TEST(clustering_key_includes_the_algorithm_version) {
    [[gnu::cleanup(clustering_config_deinit)]] ClusteringConfig config = parse_config("{}");
    Hash key = clustering_config_extend_key(&config, (Hash){});
    assert_false(hash_equals(key, hash_json((Hash){}, config.json)));
}

// Ten steps without centers leave most runs with merged clusters.
TEST(clustering_with_more_restarts_never_lowers_the_modularity) {
    Matrix points = create_points();
    SparseGraph graph = spectral_build_graph(points, 10, &scratch);
    int improvement_count = 0;
    double previous_modularity = 0;
    for (int restart_count = 1; restart_count <= 8; restart_count++) {
        const float *memberships = compute_memberships(
            FORMAT("{\"prior\": \"uniform\", \"steps\": 10, \"restarts\": %d}", restart_count),
            points);
        int assignments[ROW_COUNT];
        for (size_t i = 0; i < ROW_COUNT; i++) {
            assignments[i] = vector_argmax(memberships + i * CLUSTER_COUNT, CLUSTER_COUNT);
        }
        double modularity = graph_compute_modularity(&graph, assignments, CLUSTER_COUNT);
        if (restart_count > 1) {
            assert_true(modularity >= previous_modularity);
            improvement_count += modularity > previous_modularity;
        }
        previous_modularity = modularity;
    }
    assert_true(improvement_count > 0);
}

TEST(clustering_with_the_default_network_recovers_the_classes) {
    const float *memberships =
        compute_memberships("{\"steps\": 300, \"restarts\": 1}", create_points());
    for (size_t i = 0; i < ROW_COUNT; i++) {
        int cluster = vector_argmax(memberships + i * CLUSTER_COUNT, CLUSTER_COUNT);
        // Row i has the class i % CLUSTER_COUNT.
        for (size_t other = 0; other < CLUSTER_COUNT; other++) {
            int other_cluster = vector_argmax(memberships + other * CLUSTER_COUNT, CLUSTER_COUNT);
            assert_int_equal(other_cluster == cluster, other == i % CLUSTER_COUNT);
        }
    }
}

TEST(clustering_uses_the_width_and_the_learning_rate) {
    static const char *const options[] = {"\"width\": 24, \"learning_rate\": 0.01",
                                          "\"learning_rate\": 0.001",
                                          "\"width\": 64, \"learning_rate\": 0.01"};
    Matrix points = create_points();
    const float *expected = compute_memberships("{\"steps\": 2}", points);
    for (int i = 0; i < COUNT_OF(options); i++) {
        const float *actual = compute_memberships(FORMAT("{\"steps\": 2, %s}", options[i]), points);
        bool is_default = i == COUNT_OF(options) - 1;
        assert_int_equal(actual[0] == expected[0], is_default);
    }
}

RUN_CASES(CASE(clustering_key_includes_the_algorithm_version),
          CASE(clustering_with_more_restarts_never_lowers_the_modularity),
          CASE(clustering_with_the_default_network_recovers_the_classes),
          CASE(clustering_uses_the_width_and_the_learning_rate))
