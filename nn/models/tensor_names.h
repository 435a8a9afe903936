// Checks on the tensor names of a model file. A tensor that the forward pass ignores would give
// incorrect embeddings without an error, so loaders reject it.
#pragma once

#include "core/formats/safetensors.h"

// `pattern` is a list of fnmatch patterns, with the extended operators, separated by "|".
bool name_matches_pattern(const char *name, const char *pattern);

// The first tensor that neither matches `used_pattern` nor belongs to a known classification or
// projection head, or nullptr.
const char *tensor_names_find_unused(const Safetensors *tensors, const char *used_pattern);
