// The tensor names of each file layout. transformers has one set of names in the files that
// save_pretrained writes, and another in a model's state_dict.
#include "nn/models/vit_internal.h"

#define TRANSFORMERS_OUTER_NAMES                                                                   \
    .patch_embedding = "embeddings.patch_embeddings.projection",                                   \
    .class_token = "embeddings.cls_token", .register_tokens = "embeddings.register_tokens",        \
    .position_embedding = "embeddings.position_embeddings", .final_norm = "layernorm",             \
    .attention_scale = "layer_scale1.lambda1", .mlp_scale = "layer_scale2.lambda1"

#define SAVED_ATTENTION_NAMES                                                                      \
    .qkv = {"attention.attention.query", "attention.attention.key", "attention.attention.value"},  \
    .qkv_module_count = 3, .attention_output = "attention.output.dense"

#define STATE_DICT_ATTENTION_NAMES                                                                 \
    .qkv = {"attention.q_proj", "attention.k_proj", "attention.v_proj"}, .qkv_module_count = 3,    \
    .attention_output = "attention.o_proj"

#define FC_MLP_NAMES .mlp_hidden = "mlp.fc1", .mlp_output = "mlp.fc2"
#define NUMBERED_NORM_NAMES .attention_norm = "norm1", .mlp_norm = "norm2"
#define VIT_NORM_NAMES                                                                             \
    .attention_norm = "layernorm_before", .mlp_norm = "layernorm_after", .custom_epsilon = 1e-12F

static const VitNames LAYOUTS[VIT_LAYOUT_COUNT] = {
    [VIT_LAYOUT_DINOV2] =
        {
            TRANSFORMERS_OUTER_NAMES,
            .blocks = "encoder.layer",
            SAVED_ATTENTION_NAMES,
            NUMBERED_NORM_NAMES,
            FC_MLP_NAMES,
        },
    [VIT_LAYOUT_DINOV2_STATE_DICT] =
        {
            TRANSFORMERS_OUTER_NAMES,
            .blocks = "encoder.layer",
            STATE_DICT_ATTENTION_NAMES,
            NUMBERED_NORM_NAMES,
            FC_MLP_NAMES,
        },
    [VIT_LAYOUT_VIT] =
        {
            TRANSFORMERS_OUTER_NAMES,
            .blocks = "encoder.layer",
            SAVED_ATTENTION_NAMES,
            VIT_NORM_NAMES,
            .mlp_hidden = "intermediate.dense",
            .mlp_output = "output.dense",
        },
    [VIT_LAYOUT_VIT_STATE_DICT] =
        {
            TRANSFORMERS_OUTER_NAMES,
            .blocks = "layers",
            STATE_DICT_ATTENTION_NAMES,
            VIT_NORM_NAMES,
            FC_MLP_NAMES,
        },
    [VIT_LAYOUT_TIMM] =
        {
            .patch_embedding = "patch_embed.proj",
            .class_token = "cls_token",
            .register_tokens = "reg_token",
            .position_embedding = "pos_embed",
            .final_norm = "norm",
            .blocks = "blocks",
            .qkv = {"attn.qkv"},
            .qkv_module_count = 1,
            .attention_output = "attn.proj",
            .attention_scale = "ls1.gamma",
            .mlp_scale = "ls2.gamma",
            NUMBERED_NORM_NAMES,
            FC_MLP_NAMES,
        },
};

const VitNames *vit_get_names(const VitShape *shape) {
    return &LAYOUTS[shape->layout];
}

const char *vit_get_final_norm_name(const VitShape *shape) {
    return shape->normalizes_after_pooling ? "fc_norm" : vit_get_names(shape)->final_norm;
}
