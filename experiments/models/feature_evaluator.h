// Lets code that has no labels report how good its features are. The holder of the labels creates
// the evaluator, for example with knn_create_evaluator.
#pragma once

#include "nn/math/matrix.h"

// Row i of `features` has unit length, and belongs to the image ids[i].
typedef struct {
    Matrix features;
    const int *ids;
} ImageFeatures;

// {} disables the evaluation.
typedef struct [[gnu::designated_init]] {
    // NaN if no test image has a label.
    double (*compute_accuracy)(const void *context, ImageFeatures train, ImageFeatures test);
    // The fraction of the labeled images in the cluster of their class, under the best one-to-one
    // assignment of clusters to classes. NaN if no image has a label.
    double (*compute_clustering_accuracy)(const void *context, const int *ids, const int *clusters,
                                          int image_count, int cluster_count);
    const void *context;
    int class_count;
} FeatureEvaluator;
