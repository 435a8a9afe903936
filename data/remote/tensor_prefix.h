// PyTorch names a network's tensors after the modules that wrap it, as in "module.backbone.".
#pragma once

#include "core/formats/safetensors.h"

// If the file's network has such a prefix, removes it and drops the wrapper's other tensors. Fails
// if several prefixes each have a network.
[[nodiscard]] bool tensors_remove_wrapper_prefix(Safetensors *tensors, Error *error);
