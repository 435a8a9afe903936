// A data set: an image set with labels and class names.
#pragma once

#include "core/base/memory.h"
#include "core/os/file.h"
#include "data/datasets/image_set.h"

constexpr int NO_LABEL = -1;
constexpr int DATASET_MAX_CLASS_COUNT = 10'000;

struct Dataset {
    ImageSet images;

    int class_count;
    const char **class_names;
    int *labels;       // a class index or NO_LABEL for each image
    int *original_ids; // see dataset_get_original_id

    // These own everything above but `labels` and `images.pixels`, which are reallocated.
    AllocationList allocations;
    ByteView mappings[DATASET_MAX_FILE_COUNT];
};

// $ALBA_DATA, or else the cache directory.
const char *dataset_get_default_directory();

// Reads `kind` from its subdirectory of `data_directory`. data/datasets/registry.h has the kinds,
// and opens a user's directory.
[[nodiscard]] Dataset *dataset_open(const DatasetKind *kind, const char *data_directory,
                                    Error *error);
// Accepts nullptr.
void dataset_close(Dataset *dataset);
DEFINE_CLEANUP(Dataset, dataset_close)

// For readers: a data set with the class names of `kind` and no images. Close it when done.
Dataset *dataset_create_empty(const DatasetKind *kind);
// For readers: adds `added_count` entries to `labels` and `images.pixels`. Returns the first id.
int dataset_append_images(Dataset *dataset, int added_count);

// The id that represents all copies of an image: a test copy if there is one, else the first.
// NO_IMAGE if the copies lie in different classes, or one in a spare test split. The in-memory data
// sets are used as published, so each of their images is its own original.
static inline int dataset_get_original_id(const Dataset *dataset, int id) {
    return dataset->original_ids ? dataset->original_ids[id] : id;
}

// Fails unless there are at least two classes, and every training image has a label.
[[nodiscard]] bool dataset_check_labeled(const Dataset *dataset, Error *error);

// Identifies the images, their file paths, the split and the labels. It reads every in-memory
// image.
Hash dataset_compute_fingerprint(const Dataset *dataset);
