// Model files: safetensors with PyTorch's names and shapes, a description and a provenance.
#pragma once

#include "data/remote/hub.h"
#include "experiments/models/model_description.h"
#include "experiments/models/model_input.h"
#include "experiments/models/model_provenance.h"
#include "nn/models/backbone.h"

// Adds a checksum. `provenance` may be nullptr.
[[nodiscard]] bool model_file_write(const char *path, const Parameters *parameters,
                                    const ModelDescription *description,
                                    const ModelProvenance *provenance, Error *error);

// A ResNet for inference, saved by alba or in torchvision's layout.
typedef struct {
    Backbone backbone;
    Preprocessing preprocessing;
} LoadedBackbone;

bool model_has_backbone(const ModelFiles *files);
// Checks the config files and the tensor names, and reads the stem and the preprocessing without
// loading the weights. An `image_size` other than 0 overrides the model's.
[[nodiscard]] bool model_read_backbone_input(const ModelFiles *files, int image_size,
                                             StemKind *stem, Preprocessing *preprocessing,
                                             Error *error);
// A failure leaves `*loaded` as {}. Release it with loaded_backbone_deinit, which accepts {}.
[[nodiscard]] bool model_load_backbone(const ModelFiles *files, int image_size,
                                       NetworkPrecision precision, LoadedBackbone *loaded,
                                       Error *error);
void loaded_backbone_deinit(LoadedBackbone *loaded);
