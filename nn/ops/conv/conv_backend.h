// The interface between the convolution operator (conv.h) and its implementations.
#pragma once

#include "core/base/memory.h"
#include "nn/ops/feature_map.h"
#include "nn/ops/workspace.h"

// A convolution without bias, whose padding is kernel_size / 2. Both channel counts are multiples
// of MAX_PANEL_WIDTH, and at most MAX_CHANNEL_COUNT.
typedef struct [[gnu::designated_init]] {
    FeatureMapShape input_shape;
    int output_channel_count;
    int kernel_size; // 1 or 3
    int stride;      // 1 or 2
    int batch_size;  // the image count that the plan is tuned for
} ConvSpec;

static inline FeatureMapShape conv_spec_get_output_shape(const ConvSpec *spec) {
    return (FeatureMapShape){
        .height = CEIL_DIV(spec->input_shape.height, spec->stride),
        .width = CEIL_DIV(spec->input_shape.width, spec->stride),
        .channel_count = spec->output_channel_count,
    };
}

typedef struct [[gnu::designated_init]] {
    ConvInput input;
    BatchNormGradient output_gradient;
    const float *filters;
    void *input_gradient;
    bool accumulate_input_gradient;
    float *filter_gradient; // overwritten, in the layout of `filters`
} ConvBackwardArgs;

// The first member of each back end's own plan type.
typedef struct {
    const char *algorithm_name;
    double mac_count; // for one image in one pass
    size_t packed_filter_bytes;
} ConvPlan;

typedef struct {
    const float *values; // in the master layout
    const void *packed;  // the same, from conv_pack_filters; nullptr packs them in each call
} ConvFilters;

// Replaces the choices of a Winograd back end, so that tests can reach every case on small tensors.
typedef struct [[gnu::designated_init]] {
    ConvAlgorithmId algorithm;
    int block_tile_count;
} ConvPlanOverrides;

// Results must depend only on the arguments, the kernels and the worker count, never on timing.
// forward and backward must not allocate buffers.
typedef struct [[gnu::designated_init]] {
    // Whether conv_init should choose this back end over those registered after it.
    bool (*is_preferred)(const Workspace *workspace, const ConvSpec *spec);
    // Also reserves scratch memory in `workspace`. `overrides` may be nullptr.
    ConvPlan *(*create_plan)(Workspace *workspace, const ConvSpec *spec,
                             const ConvPlanOverrides *overrides);
    // Writes plan->packed_filter_bytes, in the form that `forward` multiplies.
    void (*pack_filters)(const Workspace *workspace, const ConvPlan *plan, const float *filters,
                         void *packed);
    // Flushes the output's [sum, sum of squares][channel] to workspace->sums.
    void (*forward)(const Workspace *workspace, const ConvPlan *plan, int image_count,
                    const ConvInput *input, ConvFilters filters, const ConvOutput *output);
    void (*backward)(const Workspace *workspace, const ConvPlan *plan, int image_count,
                     const ConvBackwardArgs *args);
    void (*destroy_plan)(ConvPlan *plan);
} ConvBackend;
