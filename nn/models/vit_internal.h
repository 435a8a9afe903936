// What the files of the vision transformer share.
#pragma once

#include "core/base/memory.h"
#include "nn/models/vit.h"
#include "nn/ops/dense.h"

constexpr int VIT_CHANNEL_COUNT = 3;
constexpr int VIT_MAX_QKV_MODULE_COUNT = 3;

// The names of modules and tensors in one file layout.
typedef struct [[gnu::designated_init]] {
    const char *patch_embedding;
    const char *class_token;
    const char *register_tokens;
    const char *position_embedding;
    const char *final_norm;
    // The names below follow "<blocks>.<index>.".
    const char *blocks;
    // One fused module, or separate ones for the query, the key and the value.
    const char *qkv[VIT_MAX_QKV_MODULE_COUNT];
    int qkv_module_count;
    const char *attention_output;
    const char *attention_scale;
    const char *attention_norm;
    const char *mlp_norm;
    const char *mlp_hidden;
    const char *mlp_output;
    const char *mlp_scale;
    float custom_epsilon; // the library's default, as in VitShape
} VitNames;

const VitNames *vit_get_names(const VitShape *shape);
const char *vit_get_final_norm_name(const VitShape *shape);

// Adds the stored position embedding of the patches, resized to `grid_size`, to `resized`. Both
// have one row of `shape->dimension` values for each patch.
void vit_resize_positions(const VitShape *shape, const float *stored, int grid_size,
                          float *resized);

typedef struct {
    const float *weight;
    const float *bias;
} LayerNorm;

// LayerScale is folded into `attention_output` and `mlp_output`, and the attention's scale into
// `qkv`.
typedef struct {
    LayerNorm attention_norm;
    Dense qkv;
    Dense attention_output;
    LayerNorm mlp_norm;
    Dense mlp_hidden;
    Dense mlp_output;
} VitBlock;

struct Vit {
    AllocationList allocations;
    VitShape shape;
    int grid_size;
    int prefix_count;
    int token_count; // the prefix tokens, then the patches
    // Its input is one patch, as [row][column][channel].
    Dense patch_embedding;
    // token_count x dimension; the first rows include the prefix tokens.
    float *position_embedding;
    VitBlock *blocks;
    LayerNorm final_norm;
};
