#include "nn/models/tensor_names.h"

#include <fnmatch.h>

bool name_matches_pattern(const char *name, const char *pattern) {
    AUTO_FREE char *alternatives = string_format("@(%s)", pattern);
    return fnmatch(alternatives, name, FNM_EXTMATCH) == 0;
}

const char *tensor_names_find_unused(const Safetensors *tensors, const char *used_pattern) {
    static constexpr char HEAD_PATTERN[] = "@(fc|head|classifier|projector|projection_head).*";
    const Json *metadata = safetensors_get_metadata(tensors);
    JSON_EACH (entry, tensors->header) {
        const char *name = json_get_key(entry);
        if (entry != metadata && !name_matches_pattern(name, used_pattern) &&
            !name_matches_pattern(name, HEAD_PATTERN)) {
            return name;
        }
    }
    return nullptr;
}
