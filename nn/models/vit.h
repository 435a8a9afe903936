// A vision transformer for inference: ViT, DINO and DINOv2, in timm's or transformers' layout.
#pragma once

#include "core/base/cpu.h"
#include "core/formats/safetensors.h"
#include "nn/ops/dense.h"

constexpr float VIT_DEFAULT_EPSILON = 1e-6F;

// The tensor names of a file. All but the last are those of transformers.
typedef enum {
    VIT_LAYOUT_DINOV2,
    VIT_LAYOUT_DINOV2_STATE_DICT,
    VIT_LAYOUT_VIT,
    VIT_LAYOUT_VIT_STATE_DICT,
    VIT_LAYOUT_TIMM,
    VIT_LAYOUT_COUNT
} VitLayout;

// Store keys hash the values of these two.
typedef enum {
    VIT_ACTIVATION_GELU,
    VIT_ACTIVATION_GELU_TANH,
    VIT_ACTIVATION_QUICK_GELU,
    VIT_ACTIVATION_SILU,
    VIT_ACTIVATION_RELU
} VitActivation;

typedef enum {
    VIT_POOLING_CLASS_TOKEN,
    VIT_POOLING_MEAN,
    VIT_POOLING_MAX,
    VIT_POOLING_MEAN_AND_MAX // the average of the two
} VitPooling;

// A grid size is the number of patches along one side of an image.
typedef struct {
    VitLayout layout;
    int dimension;
    int depth;
    int patch_size;
    int hidden_dimension;
    // The prefix tokens precede the patches: the class token, then the registers.
    int register_count;
    // Of the stored position embedding, which has rows for the first prefix tokens and the patches.
    int prefix_position_count;
    int trained_grid_size;
    bool antialiases_positions;
    // If not 0, the position embedding is resized to this first, and then with antialiasing.
    int intermediate_grid_size;
    // Of the layer norms; 0 for VIT_DEFAULT_EPSILON.
    float custom_epsilon;
    VitActivation activation;
    VitPooling pooling;
    bool pools_prefix_tokens;      // as well as the patches
    bool normalizes_after_pooling; // the final layer norm otherwise applies to each token
} VitShape;

// Infers the shape from the tensors alone. Fails if the model would not use one of them.
[[nodiscard]] bool vit_read_shape(const Safetensors *tensors, VitShape *shape, Error *error);
// The multiply-accumulates of embedding one image.
double vit_count_macs(VitShape shape, int image_size);

// The arithmetic of the linear layers; everything else runs in f32. Unless `precision` requests
// another, it is int16 where the current instruction set makes that faster.
DenseArithmetic vit_select_arithmetic(NetworkPrecision precision);

typedef struct Vit Vit;

// `image_size` is a multiple of the patch size. If `tensors` is nullptr, the weights are random,
// for benchmarks, and the call cannot fail.
[[nodiscard]] Vit *vit_load(const Safetensors *tensors, VitShape shape, int image_size,
                            DenseArithmetic arithmetic, Error *error);
void vit_destroy(Vit *vit);
DEFINE_CLEANUP(Vit, vit_destroy)

// `images` is NHWC with three channels. Writes `dimension` values for each image.
void vit_embed(const Vit *vit, const float *images, int image_count, float *embeddings);
