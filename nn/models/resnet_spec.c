#include "nn/models/resnet_spec.h"

#include <assert.h>
#include <stdio.h>

#include "nn/models/tensor_names.h"
#include "nn/ops/conv/stem.h"

static const StemSpec STEMS[] = {
    [STEM_POOLED] = {.name = "pooled", .kernel_size = 3, .stride = 1, .has_max_pool = true},
    [STEM_FULL] = {.name = "full", .kernel_size = 3, .stride = 1, .has_max_pool = false},
    [STEM_IMAGENET] = {.name = "imagenet", .kernel_size = 7, .stride = 2, .has_max_pool = true},
};

static const ResNetBlockType BASIC_BLOCK = {
    .branch_length = 2,
    .branch = {{.kernel_size = 3, .channel_multiplier = 1, .is_strided = true},
               {.kernel_size = 3, .channel_multiplier = 1, .is_strided = false}},
};

// The stride is in the 3x3 convolution, as in torchvision.
static const ResNetBlockType BOTTLENECK_BLOCK = {
    .branch_length = 3,
    .branch = {{.kernel_size = 1, .channel_multiplier = 1, .is_strided = false},
               {.kernel_size = 3, .channel_multiplier = 1, .is_strided = true},
               {.kernel_size = 1, .channel_multiplier = 4, .is_strided = false}},
};

const ResNetSpec RESNET_18 = {
    .name = "ResNet-18",
    .block_type = &BASIC_BLOCK,
    .depths = {2, 2, 2, 2},
};

const ResNetSpec RESNET_34 = {
    .name = "ResNet-34",
    .block_type = &BASIC_BLOCK,
    .depths = {3, 4, 6, 3},
};

const ResNetSpec RESNET_50 = {
    .name = "ResNet-50",
    .block_type = &BOTTLENECK_BLOCK,
    .depths = {3, 4, 6, 3},
};

// The stride of each stage's first block; the other blocks have stride 1.
static constexpr int STAGE_STRIDES[RESNET_STAGE_COUNT] = {1, 2, 2, 2};

const ResNetSpec *resnet_get_spec(int choice_index) {
    static const ResNetSpec *const SPECS[] = {&RESNET_18, &RESNET_34, &RESNET_50};
    assert(choice_index >= 0 && choice_index < COUNT_OF(SPECS));
    return SPECS[choice_index];
}

const ResNetSpec *resnet_detect_spec(const Safetensors *tensors) {
    if (safetensors_has_tensor(tensors, "layer1.0.conv3.weight")) {
        return &RESNET_50;
    }
    return safetensors_has_tensor(tensors, "layer1.2.conv1.weight") ? &RESNET_34 : &RESNET_18;
}

const StemSpec *stem_get_spec(StemKind stem) {
    assert(stem >= 0 && stem < COUNT_OF(STEMS));
    return &STEMS[stem];
}

const char *stem_get_name(StemKind stem) {
    return stem_get_spec(stem)->name;
}

bool stem_parse_name(const char *name, StemKind *stem, Error *error) {
    for (int i = 0; i < COUNT_OF(STEMS); i++) {
        if (string_equals(name, STEMS[i].name)) {
            *stem = (StemKind)i;
            return true;
        }
    }
    return error_set_invalid_input(error, "unknown stem \"%s\"; expected one of " STEM_CHOICES,
                                   name);
}

static int get_base_channel_count(int stage_index) {
    return STEM_CHANNEL_COUNT << stage_index;
}

static int get_output_channel_count(const ResNetSpec *spec, int stage_index) {
    const ResNetBlockType *type = spec->block_type;
    return get_base_channel_count(stage_index) *
           type->branch[type->branch_length - 1].channel_multiplier;
}

int resnet_get_block_count(const ResNetSpec *spec) {
    int block_count = 0;
    for (int stage_index = 0; stage_index < RESNET_STAGE_COUNT; stage_index++) {
        block_count += spec->depths[stage_index];
    }
    return block_count;
}

ResNetBlockSpec resnet_get_block_spec(const ResNetSpec *spec, int block_index) {
    assert(block_index >= 0 && block_index < resnet_get_block_count(spec));
    int stage_index = 0;
    int index_in_stage = block_index;
    while (stage_index + 1 < RESNET_STAGE_COUNT && index_in_stage >= spec->depths[stage_index]) {
        index_in_stage -= spec->depths[stage_index];
        stage_index++;
    }
    ResNetBlockSpec block = {
        .stage_index = stage_index,
        .index_in_stage = index_in_stage,
        .stride = 1,
        .base_channel_count = get_base_channel_count(stage_index),
        .output_channel_count = get_output_channel_count(spec, stage_index),
    };
    if (index_in_stage == 0) {
        int input_channel_count =
            stage_index == 0 ? STEM_CHANNEL_COUNT : get_output_channel_count(spec, stage_index - 1);
        block.stride = STAGE_STRIDES[stage_index];
        block.has_projection =
            block.stride != 1 || input_channel_count != block.output_channel_count;
    }
    return block;
}

int resnet_get_feature_count(const ResNetSpec *spec) {
    return get_output_channel_count(spec, RESNET_STAGE_COUNT - 1);
}

ResNetLayerNames resnet_get_stem_names(void) {
    return (ResNetLayerNames){.conv = "conv1", .batch_norm = "bn1"};
}

static void format_module_name(const ResNetBlockSpec *block, const char *module, int number,
                               char name[RESNET_NAME_CAPACITY]) {
    [[maybe_unused]] int length =
        snprintf(name, RESNET_NAME_CAPACITY, "layer%d.%d.%s%d", block->stage_index + 1,
                 block->index_in_stage, module, number);
    assert(length < RESNET_NAME_CAPACITY);
}

ResNetLayerNames resnet_get_branch_names(const ResNetBlockSpec *block, int conv_index) {
    ResNetLayerNames names = {};
    format_module_name(block, "conv", conv_index + 1, names.conv);
    format_module_name(block, "bn", conv_index + 1, names.batch_norm);
    return names;
}

ResNetLayerNames resnet_get_projection_names(const ResNetBlockSpec *block) {
    ResNetLayerNames names = {};
    format_module_name(block, "downsample.", 0, names.conv);
    format_module_name(block, "downsample.", 1, names.batch_norm);
    return names;
}

static void append_layer_pattern(StringBuffer *pattern, ResNetLayerNames names) {
    string_buffer_append_format(
        pattern, "%s%s.weight|%s.@(weight|bias|running_mean|running_var|num_batches_tracked)",
        pattern->length > 0 ? "|" : "", names.conv, names.batch_norm);
}

bool resnet_check_tensors(const ResNetSpec *spec, const Safetensors *tensors, Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer pattern = {};
    append_layer_pattern(&pattern, resnet_get_stem_names());
    for (int block_index = 0; block_index < resnet_get_block_count(spec); block_index++) {
        ResNetBlockSpec block = resnet_get_block_spec(spec, block_index);
        for (int i = 0; i < spec->block_type->branch_length; i++) {
            append_layer_pattern(&pattern, resnet_get_branch_names(&block, i));
        }
        if (block.has_projection) {
            append_layer_pattern(&pattern, resnet_get_projection_names(&block));
        }
    }
    const char *unused_name = tensor_names_find_unused(tensors, pattern.data);
    if (unused_name) {
        return error_set_invalid_input(error, "it has a tensor %s, which a plain %s does not have",
                                       unused_name, spec->name);
    }
    return true;
}
