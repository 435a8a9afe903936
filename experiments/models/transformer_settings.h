// The settings of a transformer's forward pass that its tensors do not determine.
#pragma once

#include "data/remote/model_files.h"
#include "nn/models/vit.h"

// Completes a `shape` from vit_read_shape with the activation, the pooling and the epsilon.
[[nodiscard]] bool transformer_read_settings(const ModelFiles *files, VitShape *shape,
                                             Error *error);
