// The shape of one image's activations, which are stored as height x width x channels (NHWC).
#pragma once

#include <stddef.h>

typedef struct {
    int height;
    int width;
    int channel_count;
} FeatureMapShape;

static inline size_t feature_map_get_element_count(FeatureMapShape shape) {
    return (size_t)shape.height * shape.width * shape.channel_count;
}
