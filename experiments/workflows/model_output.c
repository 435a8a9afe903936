#include "experiments/workflows/model_output.h"

#include "experiments/models/model_file.h"
#include "nn/objectives/registry.h"

// The checksum is not verified, so that training again can replace a damaged model.
static bool has_model_role(ModelFiles *files, ModelRole role) {
    Error parse_error; // not reported: a file that does not parse has no role
    if (!safetensors_parse(files->mapping, &files->tensors, &parse_error)) {
        return false;
    }
    [[gnu::cleanup(model_description_deinit)]] ModelDescription description = {};
    if (!model_description_read(files, &description, &parse_error)) {
        return false;
    }
    bool is_pretrained = pretraining_find_method(description.kind) != nullptr;
    return is_pretrained == (role == MODEL_ROLE_PRETRAINED);
}

bool model_output_check_replaceable(const char *path, ModelRole role, Error *error) {
    if (!file_check_writable(path, error)) {
        return false;
    }
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    Error map_error; // not reported: an absent file, a pipe or a device has no content to check
    if (!file_map(path, &files.mapping, &map_error)) {
        return true;
    }
    if (files.mapping.size > 0 && !has_model_role(&files, role)) {
        return error_set_invalid_input(error,
                                       "%s is already there and is another kind of file; remove "
                                       "it, or name another with " PARAMETER_NAME("out"),
                                       path);
    }
    return true;
}
