// Lists the files of a directory tree, and finds the valid images among them.
#pragma once

#include "core/base/memory.h"
#include "data/codecs/codec.h"

// The cache stores this struct, so its layout is a file format.
typedef struct {
    Hash metadata_hash; // of the path, the size and the change times; first, for hash_compare
    Hash file_hash;     // of the file's bytes
    ImageInfo info;
} ScanCacheEntry;

typedef struct {
    const char *path; // relative to the root directory
    bool is_requested;
    bool is_image;
    bool is_recent; // changed so recently that another write could leave `metadata_hash` the same
    ScanCacheEntry entry;
} ScannedFile;

typedef struct {
    const char *root_directory;
    const char *cache_name; // distinguishes scans of different parts of the root directory
    ScannedFile *files;     // sorted bytewise by path
    int file_count;
} Scan;

// Lists `subpaths` of `root_directory`, without hidden files. "" is the root itself, and a subpath
// may be a file. Every file starts as requested. `allocations` owns the result.
[[nodiscard]] bool scan_list_files(const char *root_directory, const char *const *subpaths,
                                   int subpath_count, AllocationList *allocations, Scan *scan,
                                   Error *error);

// Sets `is_image` and `entry` of the requested files, and logs damaged and unsupported images. A
// valid file is decoded once, and cached until it changes. Fails only if it is canceled.
[[nodiscard]] bool scan_validate_images(Scan *scan, Error *error);

// Includes formats that alba cannot decode, so that their files are reported.
bool scan_has_image_extension(const char *path);
