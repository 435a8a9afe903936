// The convolutions of a residual block: 3x3 or 1x1, with stride 1 or 2.
// Tensors are NHWC elements, and filters are f32 in the blocked layout of kernels.h.
#pragma once

#include "nn/ops/conv/conv_backend.h"

typedef struct {
    ConvSpec spec;
    const ConvBackend *backend;
    ConvPlan *plan;
} Conv;

// Chooses a back end and its plan from `spec`, the precision and the worker count alone, and
// reserves scratch memory in `workspace`.
Conv conv_init(Workspace *workspace, ConvSpec spec);
// The same with a given back end. `overrides` may be nullptr.
Conv conv_init_with_backend(Workspace *workspace, ConvSpec spec, const ConvBackend *backend,
                            const ConvPlanOverrides *overrides);
// Accepts a zeroed Conv.
void conv_deinit(Conv *conv);

FeatureMapShape conv_get_output_shape(const Conv *conv);
size_t conv_get_weight_count(const Conv *conv);
const char *conv_get_algorithm_name(const Conv *conv);
// The multiply-accumulates that the plan performs for one image in one pass.
double conv_get_mac_count(const Conv *conv);

// For ConvFilters.packed. The caller frees the result.
void *conv_pack_filters(const Workspace *workspace, const Conv *conv, const float *filters);
// In training, `moments` receives the output's [sum, sum of squares][channel].
void conv_forward(const Workspace *workspace, const Conv *conv, int image_count,
                  const ConvInput *input, ConvFilters filters, const ConvOutput *output,
                  double *moments);
void conv_backward(const Workspace *workspace, const Conv *conv, int image_count,
                   const ConvBackwardArgs *args);
