// Supervised classification: dropout and a linear head on a backbone, with a cross-entropy loss.
#pragma once

#include "nn/models/linear.h"
#include "nn/train/objective.h"

typedef struct {
    Backbone backbone;
    Linear head;
    float dropout;
    float *logits;
    float *mask;
    float *head_gradient;
} Classifier;

// Its model is a Classifier, and its batches need labels.
extern const Objective CLASSIFIER_OBJECTIVE;

// The parameters have no values yet.
Classifier *classifier_create(ResNetShape shape, int class_count, float dropout);
void classifier_destroy(Classifier *classifier);
DEFINE_CLEANUP(Classifier, classifier_destroy)

// The two halves of a training step on `backbone.images`. The first sets `logits` and `mask`; the
// second returns the loss.
void classifier_forward(Classifier *classifier, int image_count, const Rng *dropout_streams);
double classifier_backward(Classifier *classifier, int image_count, const int *labels,
                           GradientCallback callback);

// Each value is 0 with probability `rate`, and 1 / (1 - rate) otherwise.
void dropout_fill_mask(Rng rng, float rate, float *mask, int value_count);
