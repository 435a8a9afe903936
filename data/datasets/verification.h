// Detects damage in the files of a standard data set that their parsers cannot detect.
#pragma once

#include "core/os/file.h"
#include "data/datasets/dataset_kind.h"

typedef struct {
    const char *path;
    ByteView content; // decompressed
    bool is_mapped;
} DatasetFile;

// `files` are all files of the data set, in the order of kind->published_files. A copy is damaged
// if exactly one file has the published size but another checksum, or if a file's content has
// changed since its last use while its modification time has not.
[[nodiscard]] bool dataset_verify_files(const DatasetKind *kind, const char *directory,
                                        const DatasetFile *files, int file_count, Error *error);
