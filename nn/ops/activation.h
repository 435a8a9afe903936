// The multithreaded passes over whole tensors between convolutions; kernels.h gives the formulas.
#pragma once

#include "nn/ops/feature_map.h"
#include "nn/ops/workspace.h"

void residual_relu_forward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                           const ResidualAddArgs *args, void *output);
// `sums` receives [g, g * conv_output, g * shortcut_output][channel] for the masked gradient g.
void residual_relu_backward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                            const ReluBackwardArgs *args, double *sums);

// Global average pooling. `means` and `mean_gradients` are image_count x channel_count.
void average_pool_forward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                          const void *input, float *means);
void average_pool_backward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                           const float *mean_gradients, void *input_gradient);
