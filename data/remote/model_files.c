#include "data/remote/model_files.h"

#include "core/base/memory.h"
#include "core/os/file.h"
#include "data/remote/resnet_names.h"
#include "data/remote/tensor_prefix.h"

static Hash hash_tensor(const Json *entry, const Array *tensor) {
    Hash hash = hash_string((Hash){}, json_get_key(entry));
    hash = hash_string(hash, json_get_string(entry, "dtype"));
    hash = hash_bytes(hash, tensor->shape, tensor->rank * sizeof *tensor->shape);
    return hash_bytes(hash, tensor->data, array_get_element_count(tensor) * tensor->element_bytes);
}

Hash model_compute_checksum(const Safetensors *tensors) {
    const Json *metadata = safetensors_get_metadata(tensors);
    AUTO_FREE Hash *tensor_hashes = NEW(Hash, json_get_length(tensors->header));
    size_t tensor_count = 0;
    JSON_EACH (entry, tensors->header) {
        // An invalid entry is reported when its tensor is loaded.
        Array tensor;
        Error ignored;
        if (entry != metadata &&
            safetensors_find_tensor(tensors, json_get_key(entry), &tensor, &ignored)) {
            tensor_hashes[tensor_count++] = hash_tensor(entry, &tensor);
        }
    }
    qsort(tensor_hashes, tensor_count, sizeof(Hash), hash_compare);
    Hash checksum = hash_bytes((Hash){}, tensor_hashes, tensor_count * sizeof(Hash));
    checksum = hash_string(checksum, json_get_string(metadata, MODEL_DESCRIPTION_ENTRY));
    return hash_string(checksum, json_get_string(metadata, MODEL_PROVENANCE_ENTRY));
}

bool model_files_has_entry(const ModelFiles *files, const char *entry_name) {
    return json_get(safetensors_get_metadata(&files->tensors), entry_name) != nullptr;
}

const char *model_files_get_entry(const ModelFiles *files, const char *entry_name) {
    return json_get_string(safetensors_get_metadata(&files->tensors), entry_name);
}

static bool verify_checksum(const ModelFiles *files, Error *error) {
    if (!model_files_has_entry(files, MODEL_CHECKSUM_ENTRY)) {
        return true;
    }
    HashHex actual = hash_to_hex(model_compute_checksum(&files->tensors));
    if (!string_equals(actual.digits, model_files_get_entry(files, MODEL_CHECKSUM_ENTRY))) {
        return error_set_invalid_input(
            error,
            "it is damaged or was edited: its content does not match its checksum. To use a "
            "deliberately edited model, save it without the metadata entry \"%s\"",
            MODEL_CHECKSUM_ENTRY);
    }
    return true;
}

// Leaves `*json` unchanged if the file is absent.
static bool read_optional_json(const char *directory, const char *name, Json **json, Error *error) {
    AUTO_FREE char *path = path_join(directory, name);
    if (file_is_absent(path)) {
        return true;
    }
    *json = json_read(path, error);
    return *json != nullptr;
}

static bool read_files(const char *weights_path, ModelFiles *files, Error *error) {
    if (!file_map(weights_path, &files->mapping, error)) {
        return false;
    }
    if (!safetensors_parse(files->mapping, &files->tensors, error) ||
        !verify_checksum(files, error)) {
        return error_add_context(error, "%s", weights_path);
    }
    // alba's own models describe themselves, so a config.json beside one is unrelated.
    if (model_files_has_entry(files, MODEL_DESCRIPTION_ENTRY)) {
        return true;
    }
    tensors_rename_transformers_resnet(&files->tensors);
    if (!tensors_remove_wrapper_prefix(&files->tensors, error)) {
        return error_add_context(error, "%s", weights_path);
    }
    AUTO_FREE char *directory = path_get_directory(weights_path);
    if (!read_optional_json(directory, MODEL_CONFIG_FILE, &files->config, error)) {
        return false;
    }
    return read_optional_json(directory, MODEL_PREPROCESSOR_FILE, &files->preprocessor, error);
}

bool model_files_open_path(const char *path, ModelFiles *files, Error *error) {
    *files = (ModelFiles){};
    AUTO_FREE char *weights_path =
        file_is_directory(path) ? path_join(path, MODEL_WEIGHTS_FILE) : string_copy(path);
    if (!read_files(weights_path, files, error)) {
        model_files_close(files);
        return false;
    }
    return true;
}

void model_files_close(ModelFiles *files) {
    safetensors_deinit(&files->tensors);
    file_unmap(&files->mapping);
    json_destroy(files->config);
    json_destroy(files->preprocessor);
    *files = (ModelFiles){};
}

// The hash of the file as it is without its two optional entries. A run pins its pretrained weights
// by this hash, and must accept the same weights whether or not their file has those entries.
static Hash hash_without_optional_entries(const Safetensors *tensors) {
    SafetensorsWriter writer = {.header = json_copy(tensors->header)};
    Json *metadata = json_get(writer.header, json_get_key(safetensors_get_metadata(tensors)));
    json_remove(metadata, MODEL_PROVENANCE_ENTRY);
    json_remove(metadata, MODEL_CHECKSUM_ENTRY);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer header = safetensors_finish(&writer);
    size_t file_bytes = header.length + tensors->data.size;
    AUTO_FREE char *file = memory_allocate_aligned(file_bytes);
    memcpy(file, header.data, header.length);
    memcpy(file + header.length, tensors->data.data, tensors->data.size);
    return hash_bytes((Hash){}, file, file_bytes);
}

Hash model_files_hash(const ModelFiles *files) {
    Hash hash = files->mapping_hash;
    if (model_files_has_entry(files, MODEL_CHECKSUM_ENTRY)) {
        hash = hash_without_optional_entries(&files->tensors);
    } else if (hash_equals(hash, (Hash){})) {
        hash = hash_bytes((Hash){}, files->mapping.data, files->mapping.size);
    }
    file_discard_mapped_pages(files->mapping);
    return hash;
}
