// In each table the first matching rule decides, and the last one covers unknown keys. timm passes
// all of model_args and pretrained_cfg to constructors, so an unknown key there may have an effect.
// Both libraries only store an unknown top-level key.
#include "experiments/models/config_rules.h"

#include "nn/models/tensor_names.h"

static const KeyRule CONFIG_RULES[] = {
    {.family = FAMILY_VIT,
     .keys = "model_type",
     .handling = KEY_ONE_OF,
     .values = "\"dinov2\", \"dinov2_with_registers\", \"vit\", \"timm_wrapper\""},
    {.family = FAMILY_VIT, .keys = "qkv_bias", .handling = KEY_ONE_OF, .values = "true"},
    {.family = FAMILY_VIT,
     .keys = "use_swiglu_ffn|is_causal",
     .handling = KEY_ONE_OF,
     .values = "false"},
    {.family = FAMILY_VIT, .keys = "num_register_tokens", .handling = KEY_REGISTER_COUNT},
    {.family = FAMILY_VIT, .keys = "head_dim", .handling = KEY_ONE_OF, .values = "64"},
    {.family = FAMILY_VIT, .keys = "hidden_size", .handling = KEY_DIMENSION},
    {.family = FAMILY_VIT, .keys = "num_hidden_layers", .handling = KEY_DEPTH},
    {.family = FAMILY_VIT, .keys = "num_attention_heads", .handling = KEY_HEAD_COUNT},
    {.family = FAMILY_VIT, .keys = "patch_size", .handling = KEY_PATCH_SIZE},
    {.family = FAMILY_VIT, .keys = "mlp_ratio", .handling = KEY_MLP_RATIO},
    {.family = FAMILY_VIT, .keys = "image_size", .handling = KEY_IMAGE_SIZE},
    {.family = FAMILY_VIT,
     .keys = "layer_norm_eps|architecture|global_pool|hidden_act",
     .handling = KEY_APPLIED},
    {.family = FAMILY_RESNET,
     .keys = "model_type",
     .handling = KEY_ONE_OF,
     .values = "\"resnet\", \"timm_wrapper\""},
    {.family = FAMILY_RESNET, .keys = "hidden_act", .handling = KEY_ONE_OF, .values = "\"relu\""},
    {.family = FAMILY_RESNET,
     .keys = "downsample_in_first_stage|downsample_in_bottleneck",
     .handling = KEY_ONE_OF,
     .values = "false"},
    {.family = FAMILY_RESNET,
     .keys = "global_pool",
     .handling = KEY_ONE_OF,
     .values = "\"avg\", \"fast\""},
    {.family = FAMILY_RESNET, .keys = "architecture", .handling = KEY_APPLIED},
    {.keys = "model_args|pretrained_cfg", .handling = KEY_APPLIED},
    {.keys = "num_channels", .handling = KEY_ONE_OF, .values = "3"},
    {.keys = "do_pooling", .handling = KEY_ONE_OF, .values = "true"},
    {.keys = "pruned_heads|per_layer_config", .handling = KEY_ONE_OF, .values = "{}"},
    {.keys = "auto_map|quantization_config|transformers_weights", .handling = KEY_REFUSED},
    // Among others: dropout rates, initial values, labels, dtype, and Dinov2Backbone's outputs.
    {.keys = "*", .handling = KEY_NO_EFFECT},
};

static const KeyRule MODEL_ARGS_RULES[] = {
    {.family = FAMILY_VIT, .keys = "embed_dim", .handling = KEY_DIMENSION},
    {.family = FAMILY_VIT, .keys = "depth", .handling = KEY_DEPTH},
    {.family = FAMILY_VIT, .keys = "num_heads", .handling = KEY_HEAD_COUNT},
    {.family = FAMILY_VIT, .keys = "patch_size", .handling = KEY_PATCH_SIZE},
    {.family = FAMILY_VIT, .keys = "mlp_ratio", .handling = KEY_MLP_RATIO},
    {.family = FAMILY_VIT, .keys = "img_size|global_pool|act_layer", .handling = KEY_APPLIED},
    {.family = FAMILY_VIT,
     .keys = "fc_norm|pool_include_prefix|no_embed_class",
     .handling = KEY_ONE_OF,
     .values = "true, false"},
    {.family = FAMILY_VIT, .keys = "norm_layer", .handling = KEY_ONE_OF, .values = "\"layernorm\""},
    {.family = FAMILY_VIT, .keys = "pos_embed", .handling = KEY_ONE_OF, .values = "\"learn\""},
    {.family = FAMILY_VIT, .keys = "reg_tokens", .handling = KEY_REGISTER_COUNT},
    {.family = FAMILY_VIT,
     .keys = "qkv_bias|proj_bias|class_token|final_norm",
     .handling = KEY_ONE_OF,
     .values = "true"},
    {.family = FAMILY_VIT,
     .keys = "qk_norm|scale_attn_norm|scale_mlp_norm|pre_norm|use_naflex",
     .handling = KEY_ONE_OF,
     .values = "false"},
    {.family = FAMILY_VIT,
     .keys = "init_values|weight_init|fix_init|dynamic_img_size|dynamic_img_pad|strict_img_size|"
             "attn_backend",
     .handling = KEY_NO_EFFECT},
    {.family = FAMILY_RESNET,
     .keys = "global_pool",
     .handling = KEY_ONE_OF,
     .values = "\"avg\", \"fast\""},
    {.family = FAMILY_RESNET, .keys = "act_layer", .handling = KEY_ONE_OF, .values = "\"relu\""},
    {.family = FAMILY_RESNET,
     .keys = "norm_layer",
     .handling = KEY_ONE_OF,
     .values = "\"batchnorm\", \"batchnorm2d\""},
    {.family = FAMILY_RESNET, .keys = "output_stride", .handling = KEY_ONE_OF, .values = "32"},
    {.family = FAMILY_RESNET,
     .keys = "layers",
     .handling = KEY_ONE_OF,
     .values = "[2, 2, 2, 2], [3, 4, 6, 3]"},
    {.family = FAMILY_RESNET,
     .keys = "channels",
     .handling = KEY_ONE_OF,
     .values = "[64, 128, 256, 512]"},
    {.family = FAMILY_RESNET,
     .keys = "base_width|stem_width",
     .handling = KEY_ONE_OF,
     .values = "64"},
    {.family = FAMILY_RESNET, .keys = "stem_type", .handling = KEY_ONE_OF, .values = "\"\""},
    {.family = FAMILY_RESNET, .keys = "block_args", .handling = KEY_ONE_OF, .values = "{}"},
    {.family = FAMILY_RESNET,
     .keys = "cardinality|block_reduce_first|down_kernel_size",
     .handling = KEY_ONE_OF,
     .values = "1"},
    {.family = FAMILY_RESNET,
     .keys = "replace_stem_pool|avg_down",
     .handling = KEY_ONE_OF,
     .values = "false"},
    {.family = FAMILY_RESNET, .keys = "zero_init_last", .handling = KEY_NO_EFFECT},
    {.keys = "in_chans", .handling = KEY_ONE_OF, .values = "3"},
    {.keys = "num_classes|?(pos_|patch_|proj_|attn_)drop_rate|drop_path_rate|drop_block_rate|"
             "device|dtype",
     .handling = KEY_NO_EFFECT},
    {.keys = "*", .handling = KEY_REFUSED},
};

static const KeyRule PRETRAINED_CFG_RULES[] = {
    {.keys = "input_size|fixed_input_size|crop_pct|mean|std", .handling = KEY_APPLIED},
    {.keys = "interpolation", .handling = KEY_ONE_OF, .values = "\"bicubic\", \"bilinear\""},
    {.keys = "crop_mode", .handling = KEY_ONE_OF, .values = "\"center\", \"squash\""},
    // timm's transform uses the test_ keys only on request.
    {.keys = "test_input_size|test_crop_pct|test_pool_size|min_input_size|pool_size|first_conv|"
             "classifier|"
             "url|file|source|hf_hub_id|hf_hub_filename|custom_load|architecture|tag|num_classes|"
             "num_features|labels|label_offset|label_names|label_descriptions|license|description|"
             "origin_url|paper_name|paper_ids|notes",
     .handling = KEY_NO_EFFECT},
    {.keys = "*", .handling = KEY_REFUSED},
};

static const KeyRule PREPROCESSOR_RULES[] = {
    {.family = FAMILY_RESNET, .keys = "crop_pct", .handling = KEY_APPLIED},
    {.keys = "size|crop_size|rescale_factor|image_mean|image_std", .handling = KEY_APPLIED},
    {.keys = "do_rescale|do_normalize|do_center_crop|default_to_square",
     .handling = KEY_ONE_OF,
     .values = "true, false"},
    {.keys = "resample", .handling = KEY_ONE_OF, .values = "2, 3"},
    {.keys = "do_resize", .handling = KEY_ONE_OF, .values = "true"},
    {.keys = "do_pad|use_square_size", .handling = KEY_ONE_OF, .values = "false"},
    {.keys = "data_format", .handling = KEY_ONE_OF, .values = "\"channels_first\""},
    {.keys = "input_data_format", .handling = KEY_ONE_OF, .values = "\"channels_last\""},
    {.keys = "image_processor_type|feature_extractor_type", .handling = KEY_APPLIED},
    // Without it, transformers fails on the images that it would convert.
    {.keys = "do_convert_rgb", .handling = KEY_NO_EFFECT},
    {.keys = "do_*|auto_map|crop_pct|size_divisor|rescale_offset", .handling = KEY_REFUSED},
    {.keys = "*", .handling = KEY_NO_EFFECT},
};

static const KeyRule *const SECTION_RULES[] = {
    [SECTION_CONFIG] = CONFIG_RULES,
    [SECTION_MODEL_ARGS] = MODEL_ARGS_RULES,
    [SECTION_PRETRAINED_CFG] = PRETRAINED_CFG_RULES,
    [SECTION_PREPROCESSOR] = PREPROCESSOR_RULES,
};

const KeyRule *config_find_rule(ConfigSection section, ModelFamily family, const char *key) {
    for (const KeyRule *rule = SECTION_RULES[section];; rule++) {
        bool matches_family = rule->family == FAMILY_ANY || rule->family == family;
        if (matches_family && name_matches_pattern(key, rule->keys)) {
            return rule;
        }
    }
}
