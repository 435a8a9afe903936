// The facts about one data set. Code tests these fields, never a data set's name or address.
#pragma once

#include <stddef.h>

#include "core/base/error.h"

constexpr int DATASET_MAX_FILE_COUNT = 6;
constexpr int DATASET_MAX_DOWNLOAD_COUNT = 4;

typedef struct Dataset Dataset;

// A file as its authors published it, after decompression.
typedef struct [[gnu::designated_init]] {
    size_t size_bytes;
    const char *sha1;
} PublishedFile;

typedef struct [[gnu::designated_init]] {
    const char *name; // a .tar.gz is unpacked
    const char *md5;
} RemoteFile;

typedef struct [[gnu::designated_init]] {
    const char *base_url; // nullptr if the data set cannot be downloaded
    RemoteFile files[DATASET_MAX_DOWNLOAD_COUNT];
} DownloadSource;

// The published size of a data set, for estimates that must not need its files.
typedef struct [[gnu::designated_init]] {
    int train_count;
    int test_count;
    int class_count;
    int image_size; // typical, if the images differ
    int channel_count;
} DatasetShape;

typedef struct [[gnu::designated_init]] {
    const char *name; // the first member, for options_find
    const char *summary;

    // Relative to the data directory.
    const char *directory;
    // That of the Python version, which alba cannot read; nullptr if there is none.
    const char *python_directory;
    // Adds the images and labels in `directory` to an empty data set.
    bool (*read)(Dataset *dataset, const char *directory, Error *error);
    // Separated by spaces; nullptr if the subdirectories name the classes.
    const char *class_names;
    // Whether each image is a file that is decoded at each use.
    bool is_file_backed;
    // Whether the images are the user's own, so that no published protocol applies to them.
    bool is_user_directory;
    DatasetShape shape; // {} if it is unknown

    bool allow_horizontal_flip;
    float mean[3];
    float stddev[3];
    const char *default_embedding;
    const char *default_vit_model; // nullptr keeps the default of the embedding

    // In the order in which `read` passes the files to dataset_verify_files.
    PublishedFile published_files[DATASET_MAX_FILE_COUNT];
    DownloadSource download_source;
} DatasetKind;
