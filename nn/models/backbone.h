// A ResNet with its parameters and the buffers of one batch. Every objective builds on one.
#pragma once

#include "core/base/memory.h"
#include "nn/models/image_source.h"
#include "nn/models/resnet.h"

typedef struct {
    AllocationList allocations;
    ResNetShape shape;
    int feature_count;
    Parameters parameters; // the ResNet's tensors, then the head's
    int tensor_count;      // of the ResNet alone
    ResNet *resnet;
    bool is_frozen; // its parameters will not change, so the packed filters are kept
    float *images;
    float *features;
    float *feature_gradients;
} Backbone;

// The caller adds its head to `backbone->parameters`, and then calls parameters_allocate. The
// backbone must not move afterwards.
void backbone_init(Backbone *backbone, ResNetShape shape);
// Accepts a zeroed backbone.
void backbone_deinit(Backbone *backbone);

// Allocates one row for each image of a batch. The backbone owns the result.
float *backbone_allocate_rows(Backbone *backbone, size_t column_count);

// Loads the ResNet's tensors. Fails if `tensors` belongs to another architecture.
[[nodiscard]] bool backbone_load_weights(Backbone *backbone, const Safetensors *tensors,
                                         Error *error);

// Writes `feature_count` values for each of `ids`, without augmentation. Fails if one is not
// finite.
[[nodiscard]] bool backbone_extract_features(Backbone *backbone, ImageSource source, const int *ids,
                                             int image_count, float *features, Error *error);
