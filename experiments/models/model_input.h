// The preprocessing of a model's input, from its config files or from alba's own description.
#pragma once

#include "data/image/preprocessing.h"
#include "data/remote/model_files.h"

typedef struct {
    Preprocessing preprocessing; // at the model's own size; `resize_size` is not used
    double resize_ratio;         // of the resized image's shorter side to the crop's
    const char *size_key;        // the config key that gives the size, or nullptr
} ModelInput;

// `files` have passed a check of experiments/models/model_config.h, and must outlive `input`.
[[nodiscard]] bool model_input_read_config(const ModelFiles *files, ModelInput *input,
                                           Error *error);
ModelInput model_input_from_preprocessing(const Preprocessing *preprocessing);

// A `requested_size` other than 0 replaces the model's own, and is rounded to whole patches. The
// same fraction of the image is cropped at any size.
[[nodiscard]] bool model_input_get_preprocessing(const ModelInput *input, int requested_size,
                                                 int patch_size, Preprocessing *preprocessing,
                                                 Error *error);

// The sizes, the filter and the statistics, as a model's description stores them. Store keys hash
// this JSON too.
Json *preprocessing_to_json(const Preprocessing *preprocessing);
[[nodiscard]] bool preprocessing_from_json(const Json *json, Preprocessing *preprocessing,
                                           Error *error);
