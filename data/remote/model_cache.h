// The cache of hub models. Each has a directory with its files and their checksums.
#pragma once

#include "data/datasets/digest.h"
#include "data/remote/model_files.h"

// In the order of downloading and writing.
typedef enum {
    CACHED_FILE_CONFIG,
    CACHED_FILE_PREPROCESSOR,
    CACHED_FILE_WEIGHTS,
    CACHED_FILE_COUNT
} CachedFile;

extern const char *const CACHED_FILE_NAMES[CACHED_FILE_COUNT];

typedef enum {
    CACHE_INTACT,
    CACHE_MISSING,
    CACHE_DAMAGED,
    CACHE_UNREADABLE
} CacheState;

// The caller frees each path. `hub_name` satisfies hub_is_name.
char *model_cache_get_root_directory(void);
char *model_cache_get_directory(const char *hub_name);

// Empty if none was recorded.
Digest model_cache_read_commit(const char *directory);

// Sets `error` for CACHE_DAMAGED and CACHE_UNREADABLE, and `weights_hash` for CACHE_INTACT.
[[nodiscard]] CacheState model_cache_verify_model(const char *directory, Hash *weights_hash,
                                                  Error *error);

// A content whose data is nullptr stands for a file that the model does not have.
[[nodiscard]] bool model_cache_store_model(const char *directory,
                                           const ByteView contents[CACHED_FILE_COUNT],
                                           const Digest *commit, Hash *weights_hash, Error *error);
