// Trains an embedding without labels, and saves it.
#pragma once

#include "experiments/models/pretraining.h"
#include "experiments/workflows/arguments.h"

typedef struct [[gnu::designated_init]] {
    const char *dataset;     // a built-in data set's name, or an image directory
    int method_index;        // for pretraining_get_method
    const char *output_path; // of the model
    StringArray assignments; // to "dataset", "embedding" or "precision"
    int seed;
    const char *data_directory; // nullptr for the default
} PretrainRequest;

// Resumes from a checkpoint beside `output_path`, and trains nothing if that model is finished.
[[nodiscard]] bool workflow_pretrain_model(const PretrainRequest *request,
                                           PretrainingResult *result, Error *error);
