// transformers has its own tensor names for a ResNet.
#pragma once

#include "core/formats/safetensors.h"

// Replaces them by torchvision's. Does nothing to the tensors of other models.
void tensors_rename_transformers_resnet(Safetensors *tensors);
