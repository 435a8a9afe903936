// The quality of an embedding: the test accuracy of a vote among each test image's 20 nearest
// training images, weighted by exp(cosine / 0.07). That is DINO's protocol.
#pragma once

#include "data/datasets/dataset.h"
#include "experiments/models/feature_evaluator.h"

// Rows have unit length. NaN if no test row has a label.
double knn_compute_accuracy(Matrix train_features, const int *train_labels, Matrix test_features,
                            const int *test_labels, int class_count);

// Borrows `dataset`. The result is {} if the data set has no classes.
FeatureEvaluator knn_create_evaluator(const Dataset *dataset);
