// Guards the file that a trained model would replace.
#pragma once

#include "core/base/error.h"

typedef enum {
    MODEL_ROLE_CLASSIFIER,
    MODEL_ROLE_PRETRAINED,
} ModelRole;

// Fails unless `path` is writable, and is either new or a model of `role` that alba saved.
[[nodiscard]] bool model_output_check_replaceable(const char *path, ModelRole role, Error *error);
