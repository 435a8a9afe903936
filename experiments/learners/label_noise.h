// Finds labels that the other labels contradict, by cross-validation on the embedding.
#pragma once

#include "experiments/learners/learner.h"

// One entry or row for each example.
typedef struct {
    Matrix probabilities; // from a model that has not seen the example's label
    // From 0 to 1. Above 0.5, another class is more probable than the label.
    double *scores;
    // The examples that are the only one of their class. Each gets a score of 0, and its own label.
    int unverifiable_count;
} LabelScores;

// `examples` index the rows of `embedding`. The result is allocated in `allocations`.
LabelScores label_noise_score_labels(Matrix embedding, LabeledExamples examples, int class_count,
                                     Rng rng, AllocationList *allocations);
