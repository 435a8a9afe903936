// Modularity, and the choice that it makes among spectral clusterings.
#include "al/algorithms/spectral_partition.h"
#include "tests/support/support.h"

// Nodes 0 to 19 are a path, and the others are two cliques of 10.
constexpr int PATH_NODE_COUNT = 20;
constexpr int CLIQUE_NODE_COUNT = 10;
constexpr int NODE_COUNT = PATH_NODE_COUNT + 2 * CLIQUE_NODE_COUNT;
constexpr int CLASS_COUNT = 3;

static int get_class(int node) {
    return node < PATH_NODE_COUNT ? 0 : 1 + (node - PATH_NODE_COUNT) / CLIQUE_NODE_COUNT;
}

// Consecutive nodes are joined, also across the classes.
static float get_weight(int node, int other) {
    bool is_consecutive = abs(node - other) == 1;
    if (get_class(node) != get_class(other)) {
        // The path's second eigenvalue, 0.025, is below that of the cut between the cliques, 0.05.
        float bridge_weight = MIN(node, other) < PATH_NODE_COUNT ? 0.01F : 0.25F;
        return is_consecutive ? bridge_weight : 0;
    }
    return (float)(get_class(node) == 0 ? is_consecutive : node != other);
}

static SparseGraph create_graph(void) {
    size_t *offsets = ALLOCATE(size_t, NODE_COUNT + 1);
    int *targets = ALLOCATE(int, (NODE_COUNT * NODE_COUNT));
    float *weights = ALLOCATE(float, (NODE_COUNT * NODE_COUNT));
    size_t edge_count = 0;
    for (int node = 0; node < NODE_COUNT; node++) {
        for (int other = 0; other < NODE_COUNT; other++) {
            if (get_weight(node, other) > 0) {
                targets[edge_count] = other;
                weights[edge_count] = get_weight(node, other);
                edge_count++;
            }
        }
        offsets[node + 1] = edge_count;
    }
    return (SparseGraph){.node_count = NODE_COUNT,
                         .edge_offsets = offsets,
                         .edge_targets = targets,
                         .edge_weights = weights};
}

static bool are_clusters_the_classes(const int *assignments) {
    for (int node = 0; node < NODE_COUNT; node++) {
        for (int other = 0; other < node; other++) {
            if ((assignments[node] == assignments[other]) !=
                (get_class(node) == get_class(other))) {
                return false;
            }
        }
    }
    return true;
}

static SpectralPartition create_partition(int extra_eigenvector_count, bool normalizes_rows) {
    SparseGraph graph = create_graph();
    SpectralPartitionConfig config = {.cluster_count = CLASS_COUNT,
                                      .extra_eigenvector_count = extra_eigenvector_count,
                                      .normalizes_rows = normalizes_rows};
    SpectralPartition partition;
    ASSERT_SUCCESS(spectral_partition_init(&partition, &graph, config, rng_create(1), &error));
    return partition;
}

TEST(modularity_matches_its_definition) {
    SparseGraph graph = create_graph();
    int assignments[NODE_COUNT] = {};
    EXPECT_NEAR(graph_compute_modularity(&graph, assignments, CLASS_COUNT), 0, 1e-12);
    for (int node = 0; node < NODE_COUNT; node++) {
        assignments[node] = get_class(node);
    }
    // The path has 19 edges and each clique 45, which count in both directions.
    double total = 218.52;
    double expected =
        218 / total - (38.01 * 38.01 + 90.26 * 90.26 + 90.25 * 90.25) / (total * total);
    EXPECT_NEAR(graph_compute_modularity(&graph, assignments, CLASS_COUNT), expected, 1e-8);
}

TEST(partition_with_an_extra_eigenvector_separates_merged_classes) {
    [[gnu::cleanup(spectral_partition_deinit)]] SpectralPartition merged =
        create_partition(0, false);
    assert_int_equal(merged.dimension, CLASS_COUNT);
    assert_false(are_clusters_the_classes(merged.clusters.assignments));
    [[gnu::cleanup(spectral_partition_deinit)]] SpectralPartition separated =
        create_partition(1, false);
    assert_int_equal(separated.dimension, CLASS_COUNT + 1);
    assert_true(are_clusters_the_classes(separated.clusters.assignments));
}

TEST(partition_rows_have_a_mean_squared_norm_of_one) {
    for (int normalizes_rows = 0; normalizes_rows < 2; normalizes_rows++) {
        [[gnu::cleanup(spectral_partition_deinit)]] SpectralPartition partition =
            create_partition(3, normalizes_rows);
        double sum = 0;
        double max_deviation = 0;
        for (int node = 0; node < NODE_COUNT; node++) {
            double squared_norm = 0;
            for (int j = 0; j < partition.dimension; j++) {
                squared_norm += pow(partition.coordinates[node * partition.dimension + j], 2);
            }
            sum += squared_norm;
            max_deviation = fmax(max_deviation, fabs(squared_norm - 1));
        }
        EXPECT_NEAR(sum / NODE_COUNT, 1, 1e-5);
        assert_int_equal(max_deviation < 1e-5, normalizes_rows);
    }
}

RUN_CASES(CASE(modularity_matches_its_definition),
          CASE(partition_with_an_extra_eigenvector_separates_merged_classes),
          CASE(partition_rows_have_a_mean_squared_norm_of_one))
