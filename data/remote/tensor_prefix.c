#include "data/remote/tensor_prefix.h"

#include "core/base/progress.h"

// Returns the length of the text before a name that occurs once in each supported network, or -1.
static int find_prefix_length(const char *name) {
    static const char *const MARKERS[] = {"embeddings.cls_token", "cls_token",
                                          "layer1.0.conv1.weight"};
    for (int index = 0; index < COUNT_OF(MARKERS); index++) {
        int length = (int)strlen(name) - (int)strlen(MARKERS[index]);
        if (string_ends_with(name, MARKERS[index]) && (length == 0 || name[length - 1] == '.')) {
            return length;
        }
    }
    return -1;
}

static bool has_unwrapped_network(const Safetensors *tensors) {
    JSON_EACH (entry, tensors->header) {
        if (find_prefix_length(json_get_key(entry)) == 0) {
            return true;
        }
    }
    return false;
}

// `*prefix` stays nullptr if the file has no network. The caller frees it.
static bool find_prefix(const Safetensors *tensors, char **prefix, Error *error) {
    JSON_EACH (entry, tensors->header) {
        const char *name = json_get_key(entry);
        int length = find_prefix_length(name);
        if (length < 0) {
            continue;
        }
        if (*prefix) {
            return error_set_invalid_input(
                error,
                "it has several networks, with the prefixes \"%s\" and \"%.*s\"; save the "
                "tensors of only one",
                *prefix, length, name);
        }
        *prefix = string_format("%.*s", length, name);
    }
    return true;
}

bool tensors_remove_wrapper_prefix(Safetensors *tensors, Error *error) {
    // Its loader decides which other tensors are allowed.
    if (has_unwrapped_network(tensors)) {
        return true;
    }
    AUTO_FREE char *prefix = nullptr;
    if (!find_prefix(tensors, &prefix, error)) {
        return false;
    }
    if (!prefix) {
        return true;
    }
    OWNED(Json) *original = TAKE(tensors->header);
    tensors->header = json_create_object();
    const Json *metadata = safetensors_get_metadata(&(Safetensors){.header = original});
    const char *dropped_name = nullptr;
    JSON_EACH (entry, original) {
        const char *name = json_get_key(entry);
        if (string_starts_with(name, prefix)) {
            json_set(tensors->header, name + strlen(prefix), json_copy(entry));
        } else if (entry != metadata) {
            dropped_name = name;
        }
    }
    if (dropped_name) {
        log_info("using the tensors with the prefix \"%s\", and not others such as %s", prefix,
                 dropped_name);
    }
    return true;
}
