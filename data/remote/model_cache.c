#include "data/remote/model_cache.h"

#include <stdio.h>

#include "core/base/memory.h"
#include "core/os/cache.h"
#include "data/remote/hub_name.h"

const char *const CACHED_FILE_NAMES[CACHED_FILE_COUNT] = {
    [CACHED_FILE_CONFIG] = MODEL_CONFIG_FILE,
    [CACHED_FILE_PREPROCESSOR] = MODEL_PREPROCESSOR_FILE,
    [CACHED_FILE_WEIGHTS] = MODEL_WEIGHTS_FILE,
};

// A JSON object with the hash of each cached file, which is zero for an absent one, and the commit.
static constexpr char CHECKSUMS_FILE[] = "alba-checksums.json";

char *model_cache_get_root_directory(void) {
    return path_join(cache_get_directory(), "models");
}

char *model_cache_get_directory(const char *hub_name) {
    [[gnu::cleanup(hub_name_deinit)]] HubName name = hub_name_parse(hub_name);
    AUTO_FREE char *root_directory = model_cache_get_root_directory();
    AUTO_FREE char *default_directory = path_join(root_directory, name.repository);
    AUTO_FREE char *revision_directory =
        string_format("%s@%s", default_directory, name.escaped_revision);
    // Pinning the commit that the default branch was fetched at needs no second download.
    if (string_equals(name.revision, HUB_DEFAULT_REVISION) ||
        (!file_exists(revision_directory) &&
         string_equals(name.revision, model_cache_read_commit(default_directory).digits))) {
        return TAKE(default_directory);
    }
    return TAKE(revision_directory);
}

Digest model_cache_read_commit(const char *directory) {
    AUTO_FREE char *path = path_join(directory, CHECKSUMS_FILE);
    Error ignored;
    OWNED(Json) *checksums = json_read(path, &ignored);
    return digest_parse_hub_hash(json_get_string(checksums, "commit"));
}

// `content->data` is nullptr for an absent file.
static bool map_optional_file(const char *directory, const char *name, ByteView *content,
                              Error *error) {
    *content = (ByteView){};
    AUTO_FREE char *path = path_join(directory, name);
    if (file_is_absent(path)) {
        return true;
    }
    return file_map(path, content, error);
}

static Hash hash_optional_file(ByteView content) {
    return content.data ? hash_bytes((Hash){}, content.data, content.size) : (Hash){};
}

static bool write_checksums(const char *directory, const Hash hashes[CACHED_FILE_COUNT],
                            const Digest *commit, Error *error) {
    OWNED(Json) *checksums = json_create_object();
    if (*commit->digits) {
        json_add_string(checksums, "commit", commit->digits);
    }
    for (int index = 0; index < CACHED_FILE_COUNT; index++) {
        json_add_string(checksums, CACHED_FILE_NAMES[index], hash_to_hex(hashes[index]).digits);
    }
    AUTO_FREE char *path = path_join(directory, CHECKSUMS_FILE);
    return json_write(path, checksums, error);
}

static CacheState compare_checksums(const char *directory, ByteView checksums_text,
                                    const Hash hashes[CACHED_FILE_COUNT], Error *error) {
    OWNED(Json) *checksums = json_parse(checksums_text.data, checksums_text.size, error);
    if (!checksums) {
        error_set(error, ERROR_INVALID_INPUT, "%s/%s is damaged", directory, CHECKSUMS_FILE);
        return CACHE_DAMAGED;
    }
    // From the last, so that damaged weights are named before a config file.
    for (int index = CACHED_FILE_COUNT - 1; index >= 0; index--) {
        const char *name = CACHED_FILE_NAMES[index];
        if (!string_equals(json_get_string(checksums, name), hash_to_hex(hashes[index]).digits)) {
            error_set(error, ERROR_INVALID_INPUT,
                      "%s/%s is damaged: it does not match its checksum in %s", directory, name,
                      CHECKSUMS_FILE);
            return CACHE_DAMAGED;
        }
    }
    return CACHE_INTACT;
}

// A cached model without checksums gets those of its present files, if they parse.
static CacheState add_checksums(const char *directory, const Hash hashes[CACHED_FILE_COUNT],
                                Error *error) {
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    if (!model_files_open_path(directory, &files, error)) {
        return error->code == ERROR_SYSTEM ? CACHE_UNREADABLE : CACHE_DAMAGED;
    }
    // A shared cache may be read-only, and the model is usable without the checksums.
    Error ignored;
    (void)write_checksums(directory, hashes, &(Digest){}, &ignored);
    return CACHE_INTACT;
}

CacheState model_cache_verify_model(const char *directory, Hash *weights_hash, Error *error) {
    Hash hashes[CACHED_FILE_COUNT];
    for (int index = 0; index < CACHED_FILE_COUNT; index++) {
        [[gnu::cleanup(file_unmap)]] ByteView content = {};
        if (!map_optional_file(directory, CACHED_FILE_NAMES[index], &content, error)) {
            return CACHE_UNREADABLE;
        }
        hashes[index] = hash_optional_file(content);
    }
    *weights_hash = hashes[CACHED_FILE_WEIGHTS];
    if (hash_equals(*weights_hash, (Hash){})) {
        return CACHE_MISSING;
    }
    [[gnu::cleanup(file_unmap)]] ByteView checksums_text = {};
    if (!map_optional_file(directory, CHECKSUMS_FILE, &checksums_text, error)) {
        return CACHE_UNREADABLE;
    }
    if (!checksums_text.data) {
        return add_checksums(directory, hashes, error);
    }
    return compare_checksums(directory, checksums_text, hashes, error);
}

// The checksums are written first and the weights last, so an interrupted write leaves a model that
// is missing or damaged, never one that passes as intact.
bool model_cache_store_model(const char *directory, const ByteView contents[CACHED_FILE_COUNT],
                             const Digest *commit, Hash *weights_hash, Error *error) {
    Hash hashes[CACHED_FILE_COUNT];
    for (int index = 0; index < CACHED_FILE_COUNT; index++) {
        hashes[index] = hash_optional_file(contents[index]);
    }
    *weights_hash = hashes[CACHED_FILE_WEIGHTS];
    if (!file_create_directory(directory, error) ||
        !write_checksums(directory, hashes, commit, error)) {
        return false;
    }
    for (int index = 0; index < CACHED_FILE_COUNT; index++) {
        if (!contents[index].data) {
            AUTO_FREE char *stale_path = path_join(directory, CACHED_FILE_NAMES[index]);
            remove(stale_path);
        } else if (!file_write_in(directory, CACHED_FILE_NAMES[index], contents[index], error)) {
            return false;
        }
    }
    return true;
}
