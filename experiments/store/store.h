// Finished work, as immutable files named by a hash of all that determines them. Resuming, sharing,
// extending and sharding depend on this, and none of them on a lock: two processes that do the same
// work commit the same file.
#pragma once

#include "core/formats/json.h"
#include "core/os/checksummed_file.h"

// Part of every key. Increment it when a change alters any stored result.
constexpr int ALGORITHM_VERSION = 1;

// A store without a directory, {}, finds no item and discards every write.
typedef struct {
    char *directory;
} Store;

// The store in `parent_directory`/store. The first write creates that directory.
Store store_init(const char *parent_directory);
void store_deinit(Store *store);
// Removes the temporary files that a killed process left more than a day ago.
void store_remove_stale_files(const Store *store);

// The hash of ALGORITHM_VERSION and `kind`, which the caller extends to a key.
Hash store_create_key(const char *kind);
// The caller frees the path. nullptr for a store without a directory.
char *store_get_path(const Store *store, const char *kind, Hash key);

typedef enum {
    STORE_FAILED,
    STORE_MISSING,
    STORE_FOUND,
} StoreLookup;

// A damaged item is logged, and counts as missing. An unreadable item is a failure, since it may be
// intact.
[[nodiscard]] StoreLookup store_get(const Store *store, const char *kind, Hash key,
                                    ChecksummedFile *item, Error *error);
// Copies an item to `destination`. An item of another size counts as missing.
[[nodiscard]] StoreLookup store_get_into(const Store *store, const char *kind, Hash key,
                                         void *destination, size_t destination_bytes, Error *error);
// Sets `json` to nullptr for a missing item.
[[nodiscard]] bool store_get_json(const Store *store, const char *kind, Hash key, Json **json,
                                  Error *error);

[[nodiscard]] bool store_put(const Store *store, const char *kind, Hash key, ByteView content,
                             Error *error);
[[nodiscard]] bool store_put_json(const Store *store, const char *kind, Hash key, const Json *json,
                                  Error *error);
// A missing item is no failure.
[[nodiscard]] bool store_remove(const Store *store, const char *kind, Hash key, Error *error);
