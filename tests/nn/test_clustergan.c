#include "nn/objectives/clustergan.h"
#include "tests/support/matrix_fixtures.h"
#include "tests/support/support.h"

// Without centers in the prior, some seeds converge to a local optimum that merges two clusters.
// The centers act only on the generator; the encoder must still learn the memberships.
TEST(clustergan_on_separated_clusters_recovers_them) {
    constexpr int CLUSTER_COUNT = 3;
    constexpr int ROW_COUNT = 300;
    constexpr int DIMENSION = 32;
    constexpr int STEP_COUNT = 200;
    constexpr int MIN_CORRECT_COUNT = 285;
    static constexpr double FRACTIONS[CLUSTER_COUNT] = {1.0 / 3, 1.0 / 3, 1.0 / 3};
    Rng rng = rng_create(1);
    Matrix points = create_clustered_rows(&rng, ROW_COUNT, DIMENSION, CLUSTER_COUNT, 0.1F);
    // Row i is in cluster i % CLUSTER_COUNT, so the first rows approximate the centers.
    ClusterPrior prior = {.fractions = FRACTIONS, .centers = points.data};
    float *log_memberships = ALLOCATE(float, (ROW_COUNT * CLUSTER_COUNT));
    ClusterGanConfig config = {.hidden_count = CLUSTERGAN_HIDDEN_COUNT,
                               .learning_rate = CLUSTERGAN_LEARNING_RATE,
                               .step_count = STEP_COUNT};
    ASSERT_SUCCESS(clustergan_fit(points, CLUSTER_COUNT, prior, config, rng_create(2),
                                  log_memberships, &error));

    int correct_count = 0;
    for (int row = 0; row < ROW_COUNT; row++) {
        int cluster = vector_argmax(log_memberships + (size_t)row * CLUSTER_COUNT, CLUSTER_COUNT);
        correct_count += cluster == row % CLUSTER_COUNT;
    }
    EXPECT(correct_count >= MIN_CORRECT_COUNT, "%d of %d rows are in the expected cluster",
           correct_count, ROW_COUNT);
}

RUN_CASES(CASE(clustergan_on_separated_clusters_recovers_them))
