// A backbone with a two-layer projection head whose outputs have unit length. SimCLR, MoCo and SwAV
// differ in the loss that they compute from those.
//
// With a plain head, the first epochs only remove the mean that all features share. `quick_start`
// avoids that: it normalizes the outputs of both layers over the batch, and scales the residual
// branches down.
#pragma once

#include "nn/models/linear.h"
#include "nn/objectives/pretraining_method.h"
#include "nn/ops/batch_norm_1d.h"

typedef struct [[gnu::designated_init]] {
    int hidden_count;
    int output_count;
    bool normalizes_hidden; // over the batch, even without `quick_start`
} ProjectionHeadSpec;

// The first member of a method's model. Each buffer has one row for each image of the backbone's
// batch.
typedef struct {
    Backbone backbone;
    Linear hidden_layer;
    Linear output_layer;
    BatchNorm1d hidden_norm;
    BatchNorm1d output_norm;
    float temperature;
    bool quick_start;
    bool normalizes_hidden;

    float *hidden;
    float *hidden_gradients;
    float *projections; // later their gradient
    float *unit_projections;
    float *unit_gradients;     // the loss writes them, without the factor 1 / temperature
    float *parameter_gradient; // of one layer at a time
} ProjectionModel;

// The caller adds its own tensors, and then calls parameters_allocate.
void projection_model_init(ProjectionModel *model, ResNetShape shape, ProjectionHeadSpec spec,
                           const PretrainingOptions *options);

// For an Objective.
void projection_model_initialize_parameters(void *model, Rng rng);
Matrix projection_model_get_outputs(void *model);

// Computes the unit projections of the backbone's features.
Matrix projection_model_forward_head(ProjectionModel *model);
// Loads two views of each example, all first views first, and computes their unit projections.
[[nodiscard]] bool projection_model_forward_pairs(ProjectionModel *model,
                                                  const TrainingBatch *batch, Error *error);
// Writes the dot products of `rows` with `columns`, divided by the temperature.
void projection_model_compute_logits(const ProjectionModel *model, Matrix rows, Matrix columns,
                                     float *logits);
// Propagates `unit_gradients` through the head and the backbone.
void projection_model_backward(ProjectionModel *model, GradientCallback callback);
