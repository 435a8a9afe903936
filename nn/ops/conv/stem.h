// A network's first convolution, from an image's few channels, and the optional 3x3 max pool.
//
// Batch norm and ReLU are monotone, so the pool runs before them: it takes the maximum where the
// batch norm's weight is positive, and the minimum where it is negative. The network's largest
// tensor is then written once and read once in training, and never stored in inference.
#pragma once

#include "nn/ops/feature_map.h"
#include "nn/ops/workspace.h"

constexpr int STEM_CHANNEL_COUNT = 64;

typedef struct {
    FeatureMapShape input_shape;
    FeatureMapShape convolved_shape;
    FeatureMapShape output_shape; // equal to convolved_shape without a pool
    int kernel_size;
    int stride;
    bool has_max_pool;
} Stem;

// The pass is inference if `batch_norm` has a scale, and training otherwise.
typedef struct [[gnu::designated_init]] {
    const float *images; // NHWC
    const float *filters;
    const float *batch_norm_weight;
    ChannelAffine batch_norm; // applied to `output`, and followed by a ReLU
    void *conv_output;        // in training
    void *output;             // in training it is written only with a pool, and is not normalized
    void *pool_argmax;        // in training with a pool
} StemForwardArgs;

typedef struct [[gnu::designated_init]] {
    const float *images;
    BatchNormGradient gradient; // its `gradient` has output_shape, its `output` convolved_shape
    const void *pool_argmax;
    float *filter_gradient;
} StemBackwardArgs;

// Also reserves scratch memory in `workspace`. A Stem owns nothing.
Stem stem_plan(Workspace *workspace, FeatureMapShape input_shape, int kernel_size, int stride,
               bool has_max_pool);
size_t stem_get_weight_count(const Stem *stem);

// In training, `moments` receives the convolution output's [sum, sum of squares][channel].
void stem_forward(const Workspace *workspace, const Stem *stem, int image_count,
                  const StemForwardArgs *args, double *moments);
void stem_backward(const Workspace *workspace, const Stem *stem, int image_count,
                   const StemBackwardArgs *args);
