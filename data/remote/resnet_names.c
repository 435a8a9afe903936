#include "data/remote/resnet_names.h"

#include <regex.h>

#include "core/base/memory.h"
#include "core/base/string_buffer.h"

// The groups of NAME_PATTERN.
typedef enum {
    GROUP_STAGE = 3,
    GROUP_BLOCK,
    GROUP_LAYER = 6,
    GROUP_MODULE,
    GROUP_TENSOR,
    GROUP_COUNT
} Group;

static constexpr char NAME_PATTERN[] =
    "^(resnet\\.)?(embedder\\.embedder|"
    "encoder\\.stages\\.([0-9])\\.layers\\.([0-9]{1,2})\\.(shortcut|layer\\.([0-9])))"
    "\\.(convolution|normalization)(\\.[a-z_]+)$";

static int parse_group(const char *name, regmatch_t group) {
    return (int)strtol(name + group.rm_so, nullptr, 10);
}

// The caller frees the result.
static char *format_torchvision_name(const char *name, const regmatch_t *groups) {
    bool is_conv = name[groups[GROUP_MODULE].rm_so] == 'c';
    const char *module = is_conv ? "conv" : "bn";
    const char *tensor = name + groups[GROUP_TENSOR].rm_so;
    if (groups[GROUP_STAGE].rm_so < 0) {
        return string_format("%s1%s", module, tensor);
    }
    int stage_number = parse_group(name, groups[GROUP_STAGE]) + 1;
    int block_index = parse_group(name, groups[GROUP_BLOCK]);
    if (groups[GROUP_LAYER].rm_so < 0) {
        return string_format("layer%d.%d.downsample.%d%s", stage_number, block_index, !is_conv,
                             tensor);
    }
    return string_format("layer%d.%d.%s%d%s", stage_number, block_index, module,
                         parse_group(name, groups[GROUP_LAYER]) + 1, tensor);
}

void tensors_rename_transformers_resnet(Safetensors *tensors) {
    if (!safetensors_has_tensor(tensors, "embedder.embedder.convolution.weight") &&
        !safetensors_has_tensor(tensors, "resnet.embedder.embedder.convolution.weight")) {
        return;
    }
    regex_t pattern;
    if (regcomp(&pattern, NAME_PATTERN, REG_EXTENDED) != 0) {
        memory_report_exhaustion(0);
    }
    OWNED(Json) *original = TAKE(tensors->header);
    tensors->header = json_create_object();
    JSON_EACH (entry, original) {
        const char *name = json_get_key(entry);
        regmatch_t groups[GROUP_COUNT];
        bool is_match = regexec(&pattern, name, GROUP_COUNT, groups, 0) == 0;
        AUTO_FREE char *new_name = is_match ? format_torchvision_name(name, groups) : nullptr;
        json_set(tensors->header, is_match ? new_name : name, json_copy(entry));
    }
    regfree(&pattern);
}
