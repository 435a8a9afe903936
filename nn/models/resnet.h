// A ResNet without its head: NHWC images in, pooled features out. Its tensors have torchvision's
// names.
#pragma once

#include "nn/models/parameters.h"
#include "nn/models/resnet_spec.h"
#include "nn/ops/conv/conv.h"

// Everything that determines a ResNet's execution plan.
typedef struct [[gnu::designated_init]] {
    const ResNetSpec *spec;
    StemKind stem;
    int image_size;
    int channel_count;
    int batch_size; // the maximum image count of one call
    const Kernels *kernels;
    Backend backend;
} ResNetShape;

// The multiply-accumulates of one image's forward pass, as the planned convolution algorithms
// execute them: Winograd's need fewer than direct convolution.
double resnet_count_macs(ResNetShape shape);

typedef struct ResNet ResNet;

// Adds its tensors to `parameters`, which must outlive it.
ResNet *resnet_create(Parameters *parameters, ResNetShape shape);
void resnet_destroy(ResNet *resnet);

// Sets the weight of the last batch norm of every residual branch.
void resnet_set_branch_scale(ResNet *resnet, float scale);

// Transforms and packs the filters once for all calls of resnet_infer. They must be released before
// the parameters change.
void resnet_pack_filters(ResNet *resnet);
void resnet_release_packed_filters(ResNet *resnet);

// Normalizes by the running statistics, and overwrites what resnet_backward would need.
void resnet_infer(ResNet *resnet, const float *images, int image_count, float *features);
// Normalizes by the batch's statistics. `images` must not change until resnet_backward returns.
void resnet_forward(ResNet *resnet, const float *images, int image_count, float *features);
void resnet_backward(ResNet *resnet, const float *feature_gradients, GradientCallback callback);

// One convolution's cost for one image, and its accumulated times.
typedef struct {
    char name[RESNET_NAME_CAPACITY];
    const char *algorithm_name;
    FeatureMapShape output_shape;
    double mac_count;
    double direct_mac_count;
    double forward_seconds;
    double backward_seconds;
    double inference_seconds;
    double update_seconds;
} LayerProfile;

// Layers are the convolutions, in the order of their tensors.
int resnet_get_layer_count(const ResNet *resnet);
LayerProfile resnet_get_layer_profile(const ResNet *resnet, int layer_index);
void resnet_reset_profile(ResNet *resnet);
// The memory that training needs in addition to the parameters.
size_t resnet_get_training_bytes(const ResNet *resnet);
