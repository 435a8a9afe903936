// Starts the ResNet learner from a pretrained backbone.
#pragma once

#include "experiments/learners/resnet_options.h"

// Loads `options->initial_weights` into `backbone`. Fails if the model expects another
// normalization, or was trained on a held-out image of `context`.
[[nodiscard]] bool resnet_load_initial_weights(const ResNetOptions *options,
                                               const DatasetContext *context, Backbone *backbone,
                                               Error *error);
