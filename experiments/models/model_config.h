// The config files of timm and transformers. Each key is applied, has no effect on the embedding,
// or is refused by name.
#pragma once

#include "data/remote/model_files.h"
#include "nn/models/vit.h"

[[nodiscard]] bool model_config_check_resnet(const ModelFiles *files, Error *error);
// Checks the config files against the tensors, and reads the transformer's shape from both.
[[nodiscard]] bool model_config_read_transformer(const ModelFiles *files, VitShape *shape,
                                                 Error *error);
