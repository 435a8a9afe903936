#include "experiments/labeling/manifest.h"

#include "core/formats/json.h"
#include "core/os/file.h"
#include "experiments/labeling/label_file.h"
#include "experiments/labeling/normalize.h"

constexpr int FORMAT_VERSION = 1;
constexpr size_t MAX_FILE_BYTES = 1 << 30;

Manifest manifest_from_images(const ImageSet *images, const int *image_ids, int image_count,
                              AllocationList *allocations) {
    ManifestEntry *entries = ALLOCATION_LIST_NEW(allocations, ManifestEntry, image_count);
    for (int index = 0; index < image_count; index++) {
        int id = image_ids[index];
        entries[index] =
            (ManifestEntry){.file = images->file_paths[id], .content = images->content_hashes[id]};
    }
    return (Manifest){.entries = entries, .entry_count = image_count};
}

bool manifest_has_validation_images(const Manifest *manifest) {
    for (int index = 0; index < manifest->entry_count; index++) {
        if (manifest->entries[index].is_validation) {
            return true;
        }
    }
    return false;
}

char *manifest_format(const Manifest *manifest) {
    OWNED(Json) *root = json_create_object();
    json_add_number(root, "format", FORMAT_VERSION);
    if (manifest->label_file_path) {
        json_add_string(root, "label_file", manifest->label_file_path);
        json_add_string(root, "round", hash_to_hex(manifest->round_hash).digits);
        json_add_bool(root, "was_rewritten", manifest->was_rewritten);
    }
    if (manifest->has_prior_label_count) {
        json_add_number(root, "prior_labels", manifest->prior_label_count);
    }
    Json *images = json_add_array(root, "images");
    for (int index = 0; index < manifest->entry_count; index++) {
        const ManifestEntry *entry = &manifest->entries[index];
        Json *image = json_create_object();
        json_add_string(image, "file", entry->file);
        json_add_string(image, CONTENT_HASH_COLUMN, hash_to_hex(entry->content).digits);
        if (entry->is_validation) {
            json_add_bool(image, VALIDATION_SPLIT, true);
        }
        if (manifest->label_file_path) {
            json_add_string(image, "label", entry->label_key);
            json_add_string(image, "at_path", hash_to_hex(entry->content_at_path).digits);
        }
        json_append(images, image);
    }
    return json_format_indented(root);
}

static const char *copy_member(const Json *object, const char *key, AllocationList *allocations) {
    return allocation_list_add(allocations, string_copy(json_get_string(object, key)));
}

static bool manifest_from_json(const Json *root, AllocationList *allocations, Manifest *manifest) {
    const Json *images = json_get(root, "images");
    if (json_get_int(root, "format") != FORMAT_VERSION || !json_is_array(images)) {
        return false;
    }
    manifest->entries = ALLOCATION_LIST_NEW(allocations, ManifestEntry, json_get_length(images));
    manifest->label_file_path = copy_member(root, "label_file", allocations);
    manifest->round_hash = hash_from_hex(json_get_string(root, "round"));
    manifest->was_rewritten = json_get_bool(root, "was_rewritten");
    manifest->has_prior_label_count = json_is_number(json_get(root, "prior_labels"));
    manifest->prior_label_count = MAX(json_get_int(root, "prior_labels"), 0);
    JSON_EACH (image, images) {
        ManifestEntry *entry = &manifest->entries[manifest->entry_count++];
        *entry = (ManifestEntry){
            .file = copy_member(image, "file", allocations),
            .is_validation = json_get_bool(image, VALIDATION_SPLIT),
            .label_key = copy_member(image, "label", allocations),
            .content_at_path = hash_from_hex(json_get_string(image, "at_path")),
        };
        if (!manifest_parse_hash(json_get_string(image, CONTENT_HASH_COLUMN), &entry->content)) {
            return false;
        }
    }
    return true;
}

bool manifest_read(const char *path, AllocationList *allocations, Manifest *manifest,
                   Error *error) {
    *manifest = (Manifest){.path = allocation_list_add(allocations, string_copy(path))};
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    if (!file_read(path, MAX_FILE_BYTES, &content, error)) {
        return false;
    }
    // json_parse would refuse a file name that is not UTF-8.
    OWNED(Json) *root = json_parse_trusted(content.data);
    if (!manifest_from_json(root, allocations, manifest)) {
        return error_set_invalid_input(error,
                                       "%s, which records the content of labelled images, is "
                                       "damaged or from a later alba; restore it, or delete it if "
                                       "no image has been renamed",
                                       path);
    }
    return true;
}

Hash manifest_compute_hash(const Manifest *manifest) {
    Hash hash = {};
    for (int index = 0; index < manifest->entry_count; index++) {
        const ManifestEntry *entry = &manifest->entries[index];
        hash = hash_join(hash_string(hash, entry->file), entry->content);
        hash = entry->is_validation ? hash_string(hash, VALIDATION_SPLIT) : hash;
    }
    return hash;
}

Hash manifest_compute_name_key(const char *file) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    return hash_string((Hash){}, normalize_compose(file, &allocations));
}

bool manifest_parse_hash(const char *text, Hash *hash) {
    *hash = hash_from_hex(text);
    return text[strspn(text, "0123456789abcdefABCDEF")] == '\0' && manifest_is_hash_set(*hash);
}
