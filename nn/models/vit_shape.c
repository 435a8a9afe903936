// Infers a transformer's layout and dimensions from the tensors of its file.
#include <math.h>

#include "nn/models/tensor_names.h"
#include "nn/models/vit_internal.h"
#include "nn/ops/attention.h"

static constexpr int MAX_DEPTH = 64;
static constexpr int MAX_PATCH_SIZE = 64;
static constexpr int MAX_REGISTER_COUNT = 64;

// An absent tensor has rank 0.
static Array find_tensor(const Safetensors *tensors, const char *name) {
    Array tensor = {};
    // Absence is the only possible failure after safetensors_parse, and the callers report it.
    Error ignored_error;
    if (!safetensors_find_tensor(tensors, name, &tensor, &ignored_error)) {
        return (Array){};
    }
    return tensor;
}

static char *format_mlp_weight_name(const VitNames *names, int block_index) {
    return string_format("%s.%d.%s.weight", names->blocks, block_index, names->mlp_hidden);
}

static int count_blocks(const Safetensors *tensors, const VitNames *names) {
    for (int block_index = 0; block_index < MAX_DEPTH; block_index++) {
        AUTO_FREE char *name = format_mlp_weight_name(names, block_index);
        if (!safetensors_has_tensor(tensors, name)) {
            return block_index;
        }
    }
    return MAX_DEPTH;
}

static bool check_tensor_names(const Safetensors *tensors, const VitShape *shape, Error *error) {
    const VitNames *names = vit_get_names(shape);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer pattern = {};
    // Only pretraining uses the mask token, and transformers' pooler is a head on the class token.
    string_buffer_append_format(
        &pattern, "?(embeddings.)mask_token|pooler.dense.*|%s|%s|%s|@(%s|%s).@(weight|bias)",
        names->class_token, names->register_tokens, names->position_embedding,
        names->patch_embedding, vit_get_final_norm_name(shape));
    string_buffer_append_format(&pattern, "|%s.@(0", names->blocks);
    for (int block_index = 1; block_index < shape->depth; block_index++) {
        string_buffer_append_format(&pattern, "|%d", block_index);
    }
    string_buffer_append_format(&pattern, ").@(%s|%s|@(%s|%s|%s|%s|%s", names->attention_scale,
                                names->mlp_scale, names->attention_output, names->attention_norm,
                                names->mlp_norm, names->mlp_hidden, names->mlp_output);
    for (int i = 0; i < names->qkv_module_count; i++) {
        string_buffer_append_format(&pattern, "|%s", names->qkv[i]);
    }
    string_buffer_append_format(&pattern, ").@(weight|bias))");
    const char *unused_name = tensor_names_find_unused(tensors, pattern.data);
    if (unused_name) {
        return error_set_invalid_input(error, "transformers with a tensor %s are not supported",
                                       unused_name);
    }
    return true;
}

static bool is_supported_shape(const VitShape *shape, int64_t position_count) {
    bool has_whole_heads = shape->dimension > 0 && shape->dimension % ATTENTION_HEAD_DIMENSION == 0;
    bool has_supported_mlp = shape->hidden_dimension > 0 &&
                             shape->hidden_dimension % MAX_PANEL_WIDTH == 0 &&
                             shape->hidden_dimension <= MAX_QUANTIZED_COLUMN_COUNT;
    bool has_supported_patch = shape->patch_size > 0 && shape->patch_size <= MAX_PATCH_SIZE;
    int64_t grid_size = shape->trained_grid_size;
    bool has_square_grid =
        grid_size > 0 && grid_size * grid_size + shape->prefix_position_count == position_count;
    return shape->register_count <= MAX_REGISTER_COUNT && has_whole_heads && has_supported_mlp &&
           has_supported_patch && has_square_grid;
}

// Leaves the last layout if none matches.
static void find_layout(const Safetensors *tensors, VitShape *shape) {
    for (shape->layout = 0; shape->layout < VIT_LAYOUT_COUNT - 1; shape->layout++) {
        const VitNames *names = vit_get_names(shape);
        AUTO_FREE char *query_name = string_format("%s.0.%s.weight", names->blocks, names->qkv[0]);
        if (safetensors_has_tensor(tensors, query_name) && count_blocks(tensors, names) > 0) {
            return;
        }
    }
}

// transformers stores a position for the class token. timm stores one for each prefix token or,
// with no_embed_class, for none.
static int count_prefix_positions(const VitShape *shape, int64_t position_count) {
    if (shape->layout != VIT_LAYOUT_TIMM) {
        return 1;
    }
    int64_t grid_size = (int64_t)sqrt((double)position_count);
    return grid_size * grid_size == position_count ? 0 : 1 + shape->register_count;
}

bool vit_read_shape(const Safetensors *tensors, VitShape *shape, Error *error) {
    *shape = (VitShape){};
    find_layout(tensors, shape);
    const VitNames *names = vit_get_names(shape);
    AUTO_FREE char *patch_weight_name = string_format("%s.weight", names->patch_embedding);
    AUTO_FREE char *mlp_weight_name = format_mlp_weight_name(names, 0);
    Array patch_weight = find_tensor(tensors, patch_weight_name);
    Array positions = find_tensor(tensors, names->position_embedding);
    Array mlp_weight = find_tensor(tensors, mlp_weight_name);
    if (patch_weight.rank != 4 || positions.rank != 3 || mlp_weight.rank != 2) {
        return error_set_invalid_input(error,
                                       "this is no ViT, DINO or DINOv2 in timm's or transformers' "
                                       "layout, and no ResNet in torchvision's");
    }
    int64_t position_count = positions.shape[1];
    shape->dimension = (int)patch_weight.shape[0];
    shape->patch_size = (int)patch_weight.shape[2];
    shape->hidden_dimension = (int)mlp_weight.shape[0];
    int64_t register_count = find_tensor(tensors, names->register_tokens).shape[1];
    shape->register_count = (int)MIN(register_count, MAX_REGISTER_COUNT + 1);
    shape->prefix_position_count = count_prefix_positions(shape, position_count);
    shape->trained_grid_size =
        (int)sqrt((double)MAX(position_count - shape->prefix_position_count, 0));
    shape->antialiases_positions = shape->layout == VIT_LAYOUT_TIMM || register_count > 0;
    shape->custom_epsilon = names->custom_epsilon;
    shape->normalizes_after_pooling = safetensors_has_tensor(tensors, "fc_norm.weight") &&
                                      !safetensors_has_tensor(tensors, "norm.weight");
    shape->depth = count_blocks(tensors, names);
    if (!check_tensor_names(tensors, shape, error)) {
        return false;
    }
    if (!is_supported_shape(shape, position_count)) {
        return error_set_invalid_input(
            error, "this transformer's shape is not supported: it needs heads of 64, one "
                   "class token and a square grid");
    }
    return true;
}
