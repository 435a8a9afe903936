// DropQuery and ALFA-Mix against references that perturb one row at a time, in f64.
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 600;
constexpr int LABELED_COUNT = 12;
constexpr int DIMENSION = 20;
constexpr int CLASS_COUNT = 4;

// The last class has no labels.
static MemoryPool *create_pool(PoolHead *head) {
    Rng rng = rng_create(1);
    MemoryPool *memory = create_memory_pool((PoolArrays){
        .features = create_clustered_rows(&rng, ROW_COUNT, DIMENSION, CLASS_COUNT - 1, 1),
        .class_count = CLASS_COUNT,
        .labeled_count = LABELED_COUNT,
        .labeled_class_count = CLASS_COUNT - 1,
    });
    ASSERT_SUCCESS(pool_get_head(&memory->pool, head, &error));
    return memory;
}

static int predict(const PoolHead *head, const double *features, double *probabilities) {
    int best_label = 0;
    double sum = 0;
    for (int label = 0; label < CLASS_COUNT; label++) {
        double logit = head->biases[label];
        for (int j = 0; j < DIMENSION; j++) {
            logit += matrix_get_row(head->weights, label)[j] * features[j];
        }
        probabilities[label] = exp(logit);
        sum += probabilities[label];
        best_label = probabilities[label] > probabilities[best_label] ? label : best_label;
    }
    for (int label = 0; label < CLASS_COUNT; label++) {
        probabilities[label] /= sum;
    }
    return best_label;
}

static void read_row(const PoolHead *head, int row_index, double *features) {
    for (int j = 0; j < DIMENSION; j++) {
        features[j] = matrix_get_row(head->features, row_index)[j];
    }
}

static Rng get_request_rng(void) {
    return rng_derive_by_index(rng_derive_by_name(rng_create(1), "query"), 1);
}

static int count_dropout_changes(const PoolHead *head, int row_index, int pass_count) {
    double features[DIMENSION];
    double probabilities[CLASS_COUNT];
    read_row(head, row_index, features);
    int label = predict(head, features, probabilities);
    int change_count = 0;
    for (int pass = 0; pass < pass_count; pass++) {
        Rng rng = rng_derive_by_index(rng_derive_by_name(get_request_rng(), "dropout"), pass);
        rng = rng_derive_by_index(rng, row_index);
        uint64_t bits = 0;
        double dropped[DIMENSION];
        for (int j = 0; j < DIMENSION; j++) {
            bits = j % 8 == 0 ? rng_next_bits(&rng) : bits >> 8;
            dropped[j] = (double)(bits % 256) / 256 < 0.75 ? 0 : features[j] / (1 - 0.75);
        }
        change_count += predict(head, dropped, probabilities) != label;
    }
    return change_count;
}

// The closed-form interpolation, with the mean of each class.
static bool does_mixing_change_label(const PoolHead *head, int row_index, double epsilon) {
    double features[DIMENSION];
    double probabilities[CLASS_COUNT];
    read_row(head, row_index, features);
    int label = predict(head, features, probabilities);
    double gradient[DIMENSION] = {};
    double gradient_norm = 0;
    for (int j = 0; j < DIMENSION; j++) {
        for (int c = 0; c < CLASS_COUNT; c++) {
            gradient[j] += (probabilities[c] - (c == label)) * matrix_get_row(head->weights, c)[j];
        }
        gradient_norm = hypot(gradient_norm, gradient[j]);
    }
    for (int c = 0; c < CLASS_COUNT - 1; c++) {
        double anchor[DIMENSION] = {};
        double distance = 0;
        for (int j = 0; j < DIMENSION; j++) {
            for (int row = c; row < LABELED_COUNT; row += CLASS_COUNT - 1) {
                anchor[j] +=
                    matrix_get_row(head->features, row)[j] * (CLASS_COUNT - 1.0) / LABELED_COUNT;
            }
            distance = hypot(distance, anchor[j] - features[j]);
        }
        double mixed[DIMENSION];
        for (int j = 0; j < DIMENSION; j++) {
            double alpha = epsilon / sqrt(DIMENSION) * distance * gradient[j] /
                           (gradient_norm * (anchor[j] - features[j]));
            mixed[j] = alpha * anchor[j] + (1 - alpha) * features[j];
        }
        if (predict(head, mixed, probabilities) != label) {
            return true;
        }
    }
    return false;
}

// The selection must be the row nearest to each k-means center of `unstable_indices`.
static void expect_cluster_centers(const MemoryPool *memory, const char *settings, int budget,
                                   const int *unstable_indices, int unstable_count) {
    OWNED(Selection) *selection = run_selection(memory, settings, budget, 1);
    assert_int_equal(json_get_int(get_notes(selection), "unstable"), unstable_count);
    assert_true(unstable_count > budget && unstable_count < ROW_COUNT - LABELED_COUNT);
    AUTO_FREE float *values =
        matrix_gather_rows(memory->embedding, unstable_indices, unstable_count);
    Matrix points = {.data = values, .row_count = unstable_count, .column_count = DIMENSION};
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
        kmeans_fit(points, budget, 1, rng_derive_by_name(get_request_rng(), "clusters"));
    for (int cluster = 0; cluster < budget; cluster++) {
        double min_distance = INFINITY;
        double selected_distance = INFINITY;
        for (int i = 0; i < unstable_count; i++) {
            double distance = clusters.assignments[i] == cluster ? 0 : INFINITY;
            for (int j = 0; j < DIMENSION; j++) {
                distance +=
                    pow(values[i * DIMENSION + j] - clusters.centers[cluster * DIMENSION + j], 2);
            }
            min_distance = fmin(min_distance, distance);
            if (unstable_indices[i] == selection->indices[cluster]) {
                selected_distance = distance;
            }
        }
        EXPECT(selected_distance <= min_distance + 1e-6, "%s: cluster %d has a nearer row than %d",
               settings, cluster, selection->indices[cluster]);
    }
}

static int list_dropout_rows(const PoolHead *head, int min_change_count, int *row_indices) {
    int row_count = 0;
    for (int row = LABELED_COUNT; row < ROW_COUNT; row++) {
        if (count_dropout_changes(head, row, 3) >= min_change_count) {
            row_indices[row_count++] = row;
        }
    }
    return row_count;
}

static int list_mixing_rows(const PoolHead *head, double epsilon, int *row_indices) {
    int row_count = 0;
    for (int row = LABELED_COUNT; row < ROW_COUNT; row++) {
        if (does_mixing_change_label(head, row, epsilon)) {
            row_indices[row_count++] = row;
        }
    }
    return row_count;
}

TEST(dropquery_requires_a_majority_of_changes_only_if_enough_rows_have_it) {
    PoolHead head;
    const MemoryPool *memory = create_pool(&head);
    int row_indices[ROW_COUNT];
    int majority_count = list_dropout_rows(&head, 2, row_indices);
    int max_budget = majority_count / 25;
    assert_true(max_budget >= 2);
    expect_cluster_centers(memory, "\"dropquery\"", max_budget, row_indices, majority_count);
    int any_count = list_dropout_rows(&head, 1, row_indices);
    expect_cluster_centers(memory, "\"dropquery\"", max_budget + 1, row_indices, any_count);
}

TEST(alfamix_clusters_the_rows_that_any_anchor_changes) {
    PoolHead head;
    const MemoryPool *memory = create_pool(&head);
    int row_indices[ROW_COUNT];
    int row_count = list_mixing_rows(&head, 0.2, row_indices);
    expect_cluster_centers(memory, "\"alfamix\"", 5, row_indices, row_count);
    row_count = list_mixing_rows(&head, 1, row_indices);
    expect_cluster_centers(memory, "{\"name\": \"alfamix\", \"epsilon\": 1}", 20, row_indices,
                           row_count);
}

TEST(alfamix_with_few_unstable_rows_selects_them_all_first) {
    PoolHead head;
    const MemoryPool *memory = create_pool(&head);
    int row_indices[ROW_COUNT];
    int row_count = list_mixing_rows(&head, 0.2, row_indices);
    OWNED(Selection) *selection = run_selection(memory, "\"alfamix\"", row_count + 9, 1);
    assert_memory_equal(selection->indices, row_indices, row_count * sizeof(int));
}

TEST(alfamix_with_probabilities_but_no_labels_selects_at_random) {
    Rng rng = rng_create(2);
    const MemoryPool *memory = create_memory_pool((PoolArrays){
        .features = create_clustered_rows(&rng, 30, DIMENSION, CLASS_COUNT, 1),
        .class_count = CLASS_COUNT,
        .probabilities = create_random_probabilities(&rng, 30, CLASS_COUNT),
    });
    OWNED(Selection) *selection = run_selection(memory, "\"alfamix\"", 3, 1);
    assert_true(selection_has_random_fallback(selection));
}

RUN_CASES(CASE(dropquery_requires_a_majority_of_changes_only_if_enough_rows_have_it),
          CASE(alfamix_clusters_the_rows_that_any_anchor_changes),
          CASE(alfamix_with_few_unstable_rows_selects_them_all_first),
          CASE(alfamix_with_probabilities_but_no_labels_selects_at_random))
