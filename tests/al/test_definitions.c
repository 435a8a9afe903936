// Strategies against their definitions. test_auto.c has `auto` with a network.
#include "al/algorithms/smoothing.h"
#include "tests/al/reference_scores.h"

static double compute_reference_entropy(const double *probabilities, int outcome_count) {
    double entropy = 0;
    for (int i = 0; i < outcome_count; i++) {
        entropy -= probabilities[i] * log(probabilities[i]);
    }
    return entropy;
}

static double get_top_probability(const Reference *reference, int row_index) {
    const double *p = get_mean_probabilities(reference, row_index);
    return fmax(p[0], fmax(p[1], p[2]));
}

static void score_entropy(const Reference *reference, double *scores) {
    for (int i = 0; i < reference->row_count; i++) {
        scores[i] = compute_reference_entropy(get_mean_probabilities(reference, i), CLASS_COUNT);
    }
}

static void score_least_confidence(const Reference *reference, double *scores) {
    for (int i = 0; i < reference->row_count; i++) {
        scores[i] = 1 - get_top_probability(reference, i);
    }
}

static void score_margin(const Reference *reference, double *scores) {
    for (int i = 0; i < reference->row_count; i++) {
        scores[i] = compute_uncertainty(reference, i);
    }
}

// The joint entropy of the labels of `row_indices`, minus its mean over the dropout samples.
static double compute_joint_information(const Reference *reference, const int *row_indices,
                                        int row_count) {
    int labeling_count = (int)pow(CLASS_COUNT, row_count);
    AUTO_FREE double *joint_probabilities = NEW(double, labeling_count);
    double information = 0;
    for (int sample = 0; sample < DROPOUT_SAMPLE_COUNT; sample++) {
        for (int labeling = 0; labeling < labeling_count; labeling++) {
            double probability = 1;
            int digits = labeling;
            for (int i = 0; i < row_count; i++) {
                const float *row = matrix_get_row(reference->memory->dropout_probabilities,
                                                  sample * reference->row_count + row_indices[i]);
                probability *= row[digits % CLASS_COUNT];
                digits /= CLASS_COUNT;
            }
            joint_probabilities[labeling] += probability / DROPOUT_SAMPLE_COUNT;
            information += probability * log(probability) / DROPOUT_SAMPLE_COUNT;
        }
    }
    return information + compute_reference_entropy(joint_probabilities, labeling_count);
}

static void score_bald(const Reference *reference, double *scores) {
    for (int i = 0; i < reference->row_count; i++) {
        scores[i] = compute_joint_information(reference, &i, 1);
    }
}

static void score_batchbald(const Reference *reference, double *scores) {
    int selected_count = reference->selected_count;
    int *batch = ALLOCATE(int, selected_count + 1);
    memcpy(batch, reference->selected_indices, selected_count * sizeof(int));
    for (int i = 0; i < reference->row_count; i++) {
        batch[selected_count] = i;
        scores[i] = compute_joint_information(reference, batch, selected_count + 1);
    }
}

TEST(probability_strategies_maximize_their_scores) {
    Rng rng = rng_create(1);
    Reference reference = create_reference(create_clustered_rows(&rng, 150, 4, 3, 1), 9);
    expect_greedy_selection(reference, "\"least-confidence\"", 40, score_least_confidence, 1e-6);
    expect_greedy_selection(reference, "\"margin\"", 40, score_margin, 1e-6);
    expect_greedy_selection(reference, "\"entropy\"", 40, score_entropy, 1e-6);
    expect_greedy_selection(reference, "\"dbal\"", 40, score_entropy, 1e-6);
    expect_greedy_selection(reference, "\"bald\"", 40, score_bald, 1e-5);
    // The last step has 729 labelings, which is enough to merge them.
    expect_greedy_selection(reference, "\"batchbald\"", 7, score_batchbald, 1e-5);
    // With sampled labelings, it stays within 3% of the maximum joint information.
    expect_greedy_selection(reference, "{\"name\": \"batchbald\", \"labellings\": 20}", 4,
                            score_batchbald, 0.03);
}

TEST(coverage_strategies_on_random_points_maximize_their_scores) {
    Rng rng = rng_create(2);
    expect_coverage_selections(create_reference(create_clustered_rows(&rng, 531, 9, 7, 0.8F), 0));
    expect_coverage_selections(
        create_reference(create_clustered_rows(&rng, 700, 33, 20, 0.55F), 5));
    // More centers than k-center compares at the start.
    expect_greedy_selection(create_reference(create_clustered_rows(&rng, 1300, 6, 3, 1), 900),
                            "\"coreset\"", 300, score_center_distance, 1e-6);
    // Larger supports than herding computes eagerly.
    expect_greedy_selection(create_reference(create_clustered_rows(&rng, 2300, 6, 3, 1), 0),
                            "\"maxherding\"", 4, score_herding_gain, 1e-5);
}

// test_smoothing.c checks the smoothing itself.
static Matrix create_smoothed_rows(Matrix points) {
    float *values = ALLOCATE(float, (size_t)points.row_count *points.column_count);
    smoothing_write_rows(points, values);
    points.data = values;
    return points;
}

TEST(auto_without_network_maximizes_herding_gain_on_smoothed_rows) {
    Rng rng = {.state = 4};
    Matrix points = create_clustered_rows(&rng, 400, 12, 3, 0.7F);
    Reference reference = create_reference(points, 0);
    set_reference_distances(&reference, create_smoothed_rows(points));
    expect_greedy_selection(reference, "\"auto\"", 15, score_herding_gain, 1e-4);

    reference = create_reference(points, 9);
    set_reference_distances(&reference, create_smoothed_rows(points));
    double mean_distance = 0;
    for (int i = 0; i < reference.row_count; i++) {
        mean_distance += compute_labeled_distance(&reference, i) / reference.row_count;
    }
    reference.squared_length_scale = 0.6 * 0.6 * mean_distance;
    reference.is_weighted_by_uncertainty = true;
    expect_greedy_selection(reference, "\"auto\"", 15, score_herding_gain, 1e-4);
}

// In the TypiClust test, row i is in cluster i % CLUSTER_COUNT.
constexpr int CLUSTER_COUNT = 3;

// The mean squared distance to the nearest candidates of the row's cluster.
static double compute_neighbor_distance(const Reference *reference, int row_index) {
    AUTO_FREE double *distances = NEW(double, reference->row_count);
    int candidate_count = 0;
    for (int i = row_index % CLUSTER_COUNT; i < reference->row_count; i += CLUSTER_COUNT) {
        if (!reference->is_center[i]) {
            distances[candidate_count++] = get_distances(reference, row_index)[i];
        }
    }
    sort_doubles(distances, candidate_count);
    int k = MIN(20, candidate_count / 2);
    double mean = 0;
    for (int i = 1; i <= k; i++) {
        mean += distances[i] / k;
    }
    return mean;
}

// `sign` is 1 for the most typical row, and -1 for the least typical.
static void expect_extreme_typicality(const Reference *reference, int row_index, int sign) {
    double score = sign * compute_neighbor_distance(reference, row_index);
    for (int i = row_index % CLUSTER_COUNT; i < reference->row_count; i += CLUSTER_COUNT) {
        assert_true(reference->is_center[i] ||
                    sign * compute_neighbor_distance(reference, i) >= score - 1e-4 * fabs(score));
    }
}

static void expect_typiclust_selection(Reference reference, const char *name, int sign) {
    constexpr int budget = 330;
    const char *settings = FORMAT("{\"name\": \"%s\", \"max_clusters\": %d}", name, CLUSTER_COUNT);
    OWNED(Selection) *selection = run_selection(reference.memory, settings, budget, 1);
    const int *indices = selection->indices;
    reset_centers(&reference);
    for (int i = 0; i < budget; i++) {
        // Cluster 0 has the most labels, so it is the last of each cycle.
        int position = i % CLUSTER_COUNT;
        int expected_cluster =
            position == CLUSTER_COUNT - 1 ? 0 : indices[position] % CLUSTER_COUNT;
        assert_int_equal(indices[i] % CLUSTER_COUNT, expected_cluster);
        if (i % 7 == 0) {
            expect_extreme_typicality(&reference, indices[i], sign);
        }
        add_center(&reference, indices[i]);
    }
}

// Three separated clusters of 134, 133 and 133 points, with 2, 1 and 1 labels.
TEST(typiclust_cycles_through_clusters_by_label_count) {
    Rng rng = rng_create(3);
    Matrix points = create_clustered_rows(&rng, 400, 30, CLUSTER_COUNT, 0.02F);
    Reference reference = create_reference(points, 4);
    expect_typiclust_selection(reference, "typiclust", 1);
    expect_typiclust_selection(reference, "inverse-typiclust", -1);
}

// BADGE's gradients, one for each row, followed by a zero row.
static Matrix create_gradients(const Reference *reference) {
    Matrix features = reference->memory->features;
    int dimension = CLASS_COUNT * features.column_count;
    float *values = ALLOCATE(float, (size_t)(reference->row_count + 1) * dimension);
    float *cursor = values;
    for (int i = 0; i < reference->row_count; i++) {
        for (int c = 0; c < CLASS_COUNT; c++) {
            double probability = get_mean_probabilities(reference, i)[c];
            double residual = probability - (probability == get_top_probability(reference, i));
            for (int j = 0; j < features.column_count; j++) {
                *cursor++ = (float)(residual * matrix_get_row(features, i)[j]);
            }
        }
    }
    return (Matrix){
        .data = values, .row_count = reference->row_count + 1, .column_count = dimension};
}

// The distribution tests count ordered pairs of rows of a small pool.
constexpr int SMALL_ROW_COUNT = 6;
constexpr int PAIR_COUNT = SMALL_ROW_COUNT * SMALL_ROW_COUNT;
constexpr int DRAW_COUNT = 3000;

// Pearson's statistic must be less than four standard deviations above its mean.
static void expect_pair_distribution(const int *actual_counts, const double *probabilities) {
    double statistic = 0;
    int degrees_of_freedom = -1;
    for (int i = 0; i < PAIR_COUNT; i++) {
        double expected_count = DRAW_COUNT * probabilities[i];
        assert_true(expected_count > 0 || actual_counts[i] == 0);
        if (expected_count > 0) {
            statistic += pow(actual_counts[i] - expected_count, 2) / expected_count;
            degrees_of_freedom++;
        }
    }
    assert_true((statistic - degrees_of_freedom) / sqrt(2 * degrees_of_freedom) < 4);
}

static Reference create_small_reference(void) {
    Rng rng = rng_create(5);
    set_thread_count(1);
    return create_reference(create_clustered_rows(&rng, SMALL_ROW_COUNT, 3, 2, 0.6F), 0);
}

// The probability that k-means++ draws `next` after the centers `a` and `b`, which may be equal.
static double compute_seeding_probability(Matrix gradients, int a, int b, int next) {
    double weights[SMALL_ROW_COUNT];
    double weight_sum = 0;
    for (int i = 0; i < SMALL_ROW_COUNT; i++) {
        weights[i] = fmin(compute_reference_distance(gradients, i, a),
                          compute_reference_distance(gradients, i, b));
        weight_sum += weights[i];
    }
    return weights[next] / weight_sum;
}

TEST(badge_has_the_kmeans_plus_plus_distribution) {
    Reference reference = create_small_reference();
    Matrix gradients = create_gradients(&reference);
    int zero_index = SMALL_ROW_COUNT;
    int first = 0;
    for (int i = 1; i < SMALL_ROW_COUNT; i++) {
        if (compute_reference_distance(gradients, i, zero_index) >
            compute_reference_distance(gradients, first, zero_index)) {
            first = i;
        }
    }
    double probabilities[PAIR_COUNT];
    for (int pair = 0; pair < PAIR_COUNT; pair++) {
        int second = pair / SMALL_ROW_COUNT;
        int third = pair % SMALL_ROW_COUNT;
        probabilities[pair] = compute_seeding_probability(gradients, first, first, second) *
                              compute_seeding_probability(gradients, first, second, third);
    }
    int counts[PAIR_COUNT] = {};
    for (int seed = 0; seed < DRAW_COUNT; seed++) {
        OWNED(Selection) *selection = run_selection(reference.memory, "\"badge\"", 3, seed);
        assert_int_equal(selection->indices[0], first);
        counts[selection->indices[1] * SMALL_ROW_COUNT + selection->indices[2]]++;
    }
    expect_pair_distribution(counts, probabilities);
}

TEST(random_has_the_uniform_distribution) {
    Reference reference = create_small_reference();
    double probabilities[PAIR_COUNT];
    for (int pair = 0; pair < PAIR_COUNT; pair++) {
        bool is_repeated = pair / SMALL_ROW_COUNT == pair % SMALL_ROW_COUNT;
        probabilities[pair] = is_repeated ? 0 : 1.0 / (PAIR_COUNT - SMALL_ROW_COUNT);
    }
    int counts[PAIR_COUNT] = {};
    for (int seed = 0; seed < DRAW_COUNT; seed++) {
        OWNED(Selection) *selection = run_selection(reference.memory, "\"random\"", 2, seed);
        counts[selection->indices[0] * SMALL_ROW_COUNT + selection->indices[1]]++;
    }
    expect_pair_distribution(counts, probabilities);
}

TEST(mix_gives_each_part_its_fraction_of_the_budget) {
    Rng rng = rng_create(6);
    Reference reference = create_reference(create_clustered_rows(&rng, 90, 4, 3, 1), 3);
    const char *settings = "{\"name\": \"mix\", \"parts\": ["
                           "{\"strategy\": \"margin\", \"share\": 0.3}, "
                           "{\"strategy\": \"margin\", \"share\": 0.4}]}";
    OWNED(Selection) *mix = run_selection(reference.memory, settings, 10, 1);
    OWNED(Selection) *margin = run_selection(reference.memory, "\"margin\"", 10, 1);
    assert_memory_equal(mix->indices, margin->indices, 7 * sizeof(int));
    assert_memory_not_equal(mix->indices + 7, margin->indices + 7, 3 * sizeof(int));
}

RUN_CASES(CASE(probability_strategies_maximize_their_scores),
          CASE(coverage_strategies_on_random_points_maximize_their_scores),
          CASE(auto_without_network_maximizes_herding_gain_on_smoothed_rows),
          CASE(typiclust_cycles_through_clusters_by_label_count),
          CASE(badge_has_the_kmeans_plus_plus_distribution),
          CASE(random_has_the_uniform_distribution),
          CASE(mix_gives_each_part_its_fraction_of_the_budget))
