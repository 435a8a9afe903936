// Files with a format version and a checksum in front of the content. Stored work, checkpoints and
// caches use them, so that a corrupt one is detected and recomputed.
#pragma once

#include "core/os/file.h"

constexpr int CHECKSUMMED_FILE_MAX_PART_COUNT = 4;

typedef enum {
    CHECKSUMMED_FILE_VALID,
    CHECKSUMMED_FILE_MISSING,
    CHECKSUMMED_FILE_DAMAGED,
    CHECKSUMMED_FILE_UNREADABLE
} ChecksummedFileState;

typedef struct {
    ByteView mapping;
    int part_count;
    ByteView parts[CHECKSUMMED_FILE_MAX_PART_COUNT]; // each starts on a cache line
} ChecksummedFile;

[[nodiscard]] bool checksummed_file_write(const char *path, const ByteView *parts, int part_count,
                                          Error *error);
// Sets `error` only for CHECKSUMMED_FILE_UNREADABLE, which says nothing about the file's content.
[[nodiscard]] ChecksummedFileState checksummed_file_open(const char *path, ChecksummedFile *file,
                                                         Error *error);
void checksummed_file_close(ChecksummedFile *file);
