// The objective interface: a head on a backbone, and the loss that trains both. The training loop
// runs any objective; nn/objectives has the implementations.
#pragma once

#include "core/options/options.h"
#include "nn/math/matrix.h"
#include "nn/models/backbone.h"
#include "nn/train/optimizer.h"

typedef struct [[gnu::designated_init]] {
    // `batch_size` counts examples. An objective with several views of each enlarges it.
    ResNetShape shape;
    const Json *settings; // has every key of the objective's options that it reads
    int class_count;      // 0 without labels
} ObjectiveRequest;

typedef struct [[gnu::designated_init]] {
    ImageSource images;
    const int *ids;
    const int *labels;  // nullptr without labels
    const Rng *streams; // one for each example; the step's only source of randomness
    int example_count;
    int epoch;                 // from 0
    double completed_fraction; // of all steps, before this one
    GradientCallback gradient_callback;
} TrainingBatch;

// `model` is the result of `create`.
typedef struct [[gnu::designated_init]] {
    const char *name;
    const Option *options;
    // Allocates a model whose parameters have no values yet.
    void *(*create)(const ObjectiveRequest *request);
    void (*initialize_parameters)(void *model, Rng rng);
    // Its `parameters` include the head's.
    Backbone *(*get_backbone)(void *model);
    // One forward and backward pass, which passes all gradients to the batch's callback.
    bool (*run_step)(void *model, const TrainingBatch *batch, double *loss, Error *error);
    // Optional: what a step passes to the next, other than the parameters.
    StateBuffer (*get_state)(void *model);
    // Optional: the head's outputs in the latest step, a row for each image of the backbone's
    // batch. With it, training fails if they or the features collapse.
    Matrix (*get_outputs)(void *model);
    // Accepts nullptr.
    void (*destroy)(void *model);
    // The multiply-accumulates of training on one example once.
    double (*count_macs)(const ObjectiveRequest *request);
} Objective;

// The forward pass, the input gradient and the weight gradient cost about the same.
constexpr int TRAINING_PASS_COUNT = 3;
