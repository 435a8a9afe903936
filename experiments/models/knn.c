#include "experiments/models/knn.h"

#include <math.h>

#include "al/algorithms/assignment.h"
#include "al/algorithms/neighbors.h"

constexpr int MAX_NEIGHBOR_COUNT = 20;
constexpr float TEMPERATURE = 0.07F;

// For unit rows, cosine = 1 - squared_distance / 2, and the constant factor changes no vote.
static void sum_votes(const Neighbor *neighbors, int neighbor_count, const int *train_labels,
                      int class_count, float *votes) {
    memset(votes, 0, class_count * sizeof *votes);
    for (int index = 0; index < neighbor_count; index++) {
        int label = train_labels[neighbors[index].column];
        if (label != NO_LABEL) {
            votes[label] += expf(-neighbors[index].squared_distance / (2 * TEMPERATURE));
        }
    }
}

double knn_compute_accuracy(Matrix train_features, const int *train_labels, Matrix test_features,
                            const int *test_labels, int class_count) {
    int neighbor_count = MIN(MAX_NEIGHBOR_COUNT, train_features.row_count);
    if (neighbor_count == 0 || class_count == 0) {
        return NAN;
    }
    AUTO_FREE Neighbor *neighbors =
        neighbors_find_nearest(row_set_from_matrix(train_features),
                               row_set_from_matrix(test_features), neighbor_count, false);
    AUTO_FREE float *votes = NEW(float, class_count);
    int evaluated_count = 0;
    int correct_count = 0;
    for (int row = 0; row < test_features.row_count; row++) {
        if (test_labels[row] == NO_LABEL) {
            continue;
        }
        sum_votes(neighbors + (size_t)row * neighbor_count, neighbor_count, train_labels,
                  class_count, votes);
        evaluated_count++;
        correct_count += vector_argmax(votes, class_count) == test_labels[row];
    }
    return evaluated_count > 0 ? (double)correct_count / evaluated_count : NAN;
}

// The caller frees the result.
static int *gather_labels(const Dataset *dataset, ImageFeatures images) {
    int *labels = NEW(int, images.features.row_count);
    for (int row = 0; row < images.features.row_count; row++) {
        labels[row] = dataset->labels[images.ids[row]];
    }
    return labels;
}

static double compute_dataset_accuracy(const void *context, ImageFeatures train,
                                       ImageFeatures test) {
    const Dataset *dataset = context;
    AUTO_FREE int *train_labels = gather_labels(dataset, train);
    AUTO_FREE int *test_labels = gather_labels(dataset, test);
    return knn_compute_accuracy(train.features, train_labels, test.features, test_labels,
                                dataset->class_count);
}

static double compute_clustering_accuracy(const void *context, const int *ids, const int *clusters,
                                          int image_count, int cluster_count) {
    const Dataset *dataset = context;
    size_t size = MAX(cluster_count, dataset->class_count);
    AUTO_FREE double *counts = NEW(double, size *size);
    int labeled_count = 0;
    for (int index = 0; index < image_count; index++) {
        int label = dataset->labels[ids[index]];
        if (label != NO_LABEL) {
            counts[clusters[index] * size + label]++;
            labeled_count++;
        }
    }
    AUTO_FREE int *classes = assignment_maximize(counts, (int)size);
    double correct_count = 0;
    for (size_t cluster = 0; cluster < size; cluster++) {
        correct_count += counts[cluster * size + classes[cluster]];
    }
    return labeled_count > 0 ? correct_count / labeled_count : NAN;
}

FeatureEvaluator knn_create_evaluator(const Dataset *dataset) {
    if (dataset->class_count == 0) {
        return (FeatureEvaluator){};
    }
    return (FeatureEvaluator){
        .compute_accuracy = compute_dataset_accuracy,
        .compute_clustering_accuracy = compute_clustering_accuracy,
        .context = dataset,
        .class_count = dataset->class_count,
    };
}
