#include "experiments/store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/progress.h"

static constexpr time_t MAX_TEMPORARY_FILE_AGE_SECONDS = 24 * 3600;

Store store_init(const char *parent_directory) {
    return (Store){.directory = path_join(parent_directory, "store")};
}

void store_deinit(Store *store) {
    free(store->directory);
    store->directory = nullptr;
}

static bool is_stale_temporary_file(int directory_descriptor, const char *name) {
    struct stat status;
    return string_ends_with(name, ".tmp") && fstatat(directory_descriptor, name, &status, 0) == 0 &&
           status.st_mtime < time(nullptr) - MAX_TEMPORARY_FILE_AGE_SECONDS;
}

void store_remove_stale_files(const Store *store) {
    DIR *directory = opendir(store->directory);
    if (!directory) {
        return;
    }
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        if (is_stale_temporary_file(dirfd(directory), entry->d_name)) {
            unlinkat(dirfd(directory), entry->d_name, 0);
        }
    }
    closedir(directory);
}

Hash store_create_key(const char *kind) {
    return hash_string(hash_number((Hash){}, ALGORITHM_VERSION), kind);
}

char *store_get_path(const Store *store, const char *kind, Hash key) {
    if (!store->directory) {
        return nullptr;
    }
    return string_format("%s/%s-%s", store->directory, kind, hash_to_hex(key).digits);
}

StoreLookup store_get(const Store *store, const char *kind, Hash key, ChecksummedFile *item,
                      Error *error) {
    *item = (ChecksummedFile){};
    AUTO_FREE char *path = store_get_path(store, kind, key);
    if (!path) {
        return STORE_MISSING;
    }
    ChecksummedFileState state = checksummed_file_open(path, item, error);
    if (state == CHECKSUMMED_FILE_UNREADABLE) {
        return STORE_FAILED;
    }
    if (state == CHECKSUMMED_FILE_DAMAGED) {
        log_warning("%s is damaged; its work counts as not done", path);
    }
    return state == CHECKSUMMED_FILE_VALID ? STORE_FOUND : STORE_MISSING;
}

StoreLookup store_get_into(const Store *store, const char *kind, Hash key, void *destination,
                           size_t destination_bytes, Error *error) {
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile item = {};
    StoreLookup lookup = store_get(store, kind, key, &item, error);
    if (lookup != STORE_FOUND) {
        return lookup;
    }
    if (item.parts[0].size != destination_bytes) {
        return STORE_MISSING;
    }
    memcpy(destination, item.parts[0].data, destination_bytes);
    return STORE_FOUND;
}

bool store_get_json(const Store *store, const char *kind, Hash key, Json **json, Error *error) {
    *json = nullptr;
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile item = {};
    StoreLookup lookup = store_get(store, kind, key, &item, error);
    if (lookup == STORE_FOUND) {
        *json = json_parse_trusted_bytes(item.parts[0].data, item.parts[0].size);
    }
    return lookup != STORE_FAILED;
}

bool store_put(const Store *store, const char *kind, Hash key, ByteView content, Error *error) {
    AUTO_FREE char *path = store_get_path(store, kind, key);
    if (!path) {
        return true;
    }
    if (!file_create_directory(store->directory, error)) {
        return false;
    }
    return checksummed_file_write(path, &content, 1, error);
}

bool store_put_json(const Store *store, const char *kind, Hash key, const Json *json,
                    Error *error) {
    AUTO_FREE char *text = json_format(json);
    return store_put(store, kind, key, byte_view_from_string(text), error);
}

bool store_remove(const Store *store, const char *kind, Hash key, Error *error) {
    AUTO_FREE char *path = store_get_path(store, kind, key);
    if (path && unlink(path) != 0 && errno != ENOENT) {
        return error_set_system(error, "cannot remove %s: %s", path, strerror(errno));
    }
    return true;
}
