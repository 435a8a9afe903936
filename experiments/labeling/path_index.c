#include "experiments/labeling/path_index.h"

#include <ctype.h>
#include <sys/stat.h>
#include <utf8proc.h>

#include "core/os/file.h"
#include "experiments/labeling/normalize.h"

// The value in a map that stands for AMBIGUOUS_IMAGE.
constexpr int SHARED_NAME = DATASET_MAX_IMAGE_COUNT;
constexpr int UPLOAD_PREFIX_DIGIT_COUNT = 8;

PathIndex path_index_create(const ImageSet *images, AllocationList *allocations) {
    const char *real_path =
        allocation_list_add(allocations, realpath(images->root_directory, nullptr));
    const char *root_path =
        allocation_list_add(allocations, string_format("%s/", real_path ? real_path : "/"));
    bool has_top_level_images = false;
    for (int id = 0; id < images->image_count && !has_top_level_images; id++) {
        has_top_level_images = !strchr(images->file_paths[id], '/');
    }
    return (PathIndex){
        .allocations = allocations,
        .images = images,
        .root_path = root_path,
        .root_component = memrchr(root_path, '/', strlen(root_path) - 1),
        .has_top_level_images = has_top_level_images,
    };
}

static int find_normalized_path(const ImageSet *images, const char *path,
                                utf8proc_uint8_t *(*normalize)(const utf8proc_uint8_t *)) {
    AUTO_FREE char *normalized_path = (char *)normalize((const utf8proc_uint8_t *)path);
    return normalized_path ? image_set_find_file(images, normalized_path) : NO_IMAGE;
}

// macOS stores names in NFD, and most other systems in NFC.
int path_index_find_path(const PathIndex *index, const char *path) {
    int id = image_set_find_file(index->images, path);
    if (id == NO_IMAGE) {
        id = find_normalized_path(index->images, path, utf8proc_NFC);
    }
    return id == NO_IMAGE ? find_normalized_path(index->images, path, utf8proc_NFD) : id;
}

static const char *get_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static Hash compute_name_key(const char *name, bool removes_extension) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const char *composed = normalize_compose(name, &allocations);
    const char *extension = removes_extension ? strrchr(get_base_name(composed), '.') : nullptr;
    return hash_bytes((Hash){}, composed,
                      extension ? (size_t)(extension - composed) : strlen(composed));
}

// An upload's name loses its punctuation, and its spaces become underscores. Browsers send a
// quote as %22.
static Hash compute_upload_key(const char *path) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer key = {};
    for (const char *cursor = normalize_compose(get_base_name(path), &allocations); *cursor;
         cursor++) {
        if (*cursor == '"') {
            string_buffer_append(&key, "22", 2);
        } else if (!ispunct((unsigned char)*cursor) || strchr("-_.", *cursor)) {
            string_buffer_append(&key, *cursor == ' ' ? "_" : cursor, 1);
        }
    }
    return hash_bytes((Hash){}, key.data, key.length);
}

static int merge_ids(const ImageSet *images, int first_id, int second_id) {
    if (first_id == NO_IMAGE || second_id == NO_IMAGE) {
        return MAX(first_id, second_id);
    }
    bool are_copies =
        first_id != SHARED_NAME && second_id != SHARED_NAME &&
        hash_equals(images->content_hashes[first_id], images->content_hashes[second_id]);
    return are_copies ? first_id : SHARED_NAME;
}

static Hash compute_stem_key(const char *path) {
    return compute_name_key(path, true);
}

static Hash compute_base_name_key(const char *path) {
    return compute_name_key(get_base_name(path), false);
}

static Hash compute_base_stem_key(const char *path) {
    return compute_name_key(get_base_name(path), true);
}

// Fills `ids` on first use, with the key of each image's path.
static int find_key(const PathIndex *index, HashMap *ids, Hash (*compute_key)(const char *path),
                    Hash key) {
    const ImageSet *images = index->images;
    if (!ids->slots) {
        *ids = hash_map_create(images->image_count, index->allocations);
        for (int id = 0; id < images->image_count; id++) {
            int *stored_id = hash_map_add(ids, compute_key(images->file_paths[id]), id);
            *stored_id = merge_ids(images, *stored_id, id);
        }
    }
    return hash_map_find(ids, key);
}

static int convert_stored_id(int id) {
    return id == SHARED_NAME ? AMBIGUOUS_IMAGE : id;
}

int path_index_find_stem(PathIndex *index, const char *stem) {
    Hash key = compute_name_key(stem, false);
    return convert_stored_id(find_key(index, &index->ids_by_stem, compute_stem_key, key));
}

int path_index_find_base_name(PathIndex *index, const char *name) {
    Hash key = compute_name_key(name, false);
    int id = find_key(index, &index->ids_by_base_name, compute_base_name_key, key);
    if (id == NO_IMAGE) {
        id = find_key(index, &index->ids_by_base_stem, compute_base_stem_key, key);
    }
    return convert_stored_id(id);
}

int path_index_find_upload(PathIndex *index, const char *path) {
    HashMap *ids = &index->ids_by_upload_name;
    int id = find_key(index, ids, compute_upload_key, compute_upload_key(path));
    size_t digit_count = strspn(path, "0123456789abcdef");
    if (digit_count == UPLOAD_PREFIX_DIGIT_COUNT && path[digit_count] == '-') {
        Hash key = compute_upload_key(path + digit_count + 1);
        id = merge_ids(index->images, id, hash_map_find(ids, key));
    }
    return convert_stored_id(id);
}

bool path_index_is_other_file(const PathIndex *index, const char *path, int id) {
    AUTO_FREE char *own_path =
        string_format("%s%s", index->root_path, index->images->file_paths[id]);
    struct stat own_status;
    struct stat other_status;
    bool is_other =
        stat(path, &other_status) == 0 && S_ISREG(other_status.st_mode) &&
        stat(own_path, &own_status) == 0 &&
        (own_status.st_dev != other_status.st_dev || own_status.st_ino != other_status.st_ino);
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    Error ignored; // an unreadable file cannot be shown to be a copy
    if (!is_other || !file_map(path, &content, &ignored)) {
        return is_other;
    }
    Hash hash = hash_bytes((Hash){}, content.data, content.size);
    return !hash_equals(hash, index->images->file_hashes[id]);
}
