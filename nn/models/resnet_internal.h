// A planned ResNet: resnet.c builds it, and resnet_passes.c runs it.
#pragma once

#include "core/base/memory.h"
#include "nn/models/resnet.h"
#include "nn/ops/batch_norm.h"
#include "nn/ops/conv/stem.h"

// A convolution and the batch norm after it.
typedef struct {
    Conv conv; // zeroed for the stem, which has its own operator
    BatchNorm batch_norm;
    // Offsets into the parameters. The batch norm has weight, bias, running mean and running
    // variance, in that order, directly after the filters.
    size_t filter_offset;
    size_t batch_norm_offset;
    FeatureMapShape output_shape;
    void *conv_output;    // before the batch norm; kept for the backward pass
    void *packed_filters; // between resnet_pack_filters and resnet_release_packed_filters
    LayerProfile profile;
} Layer;

typedef struct {
    Layer *branch;
    int branch_length;
    Layer *projection; // nullptr for an identity shortcut
    FeatureMapShape output_shape;
    void *output; // after the residual addition and its ReLU
} Block;

constexpr int SCRATCH_MAP_COUNT = 3;

struct ResNet {
    AllocationList allocations;
    Workspace workspace;
    const Parameters *parameters;
    int batch_size;
    size_t training_bytes;

    Stem stem;
    Layer *layers; // the stem's is the first
    int layer_count;
    Block *blocks;
    int block_count;

    void *stem_output; // after the max-pool, if any, and before the batch norm
    void *pool_argmax;
    // Activations in inference. In training, the first two hold gradients.
    void *scratch_maps[SCRATCH_MAP_COUNT];
    float *filter_gradient;
    // The per-channel sums that the latest operator collected.
    double channel_sums[MAX_CHANNEL_SUM_COUNT * MAX_CHANNEL_COUNT];

    // The arguments of the latest resnet_forward.
    const float *images;
    int image_count;
};

static inline size_t layer_get_filter_count(const Layer *layer) {
    return layer->batch_norm_offset - layer->filter_offset;
}
