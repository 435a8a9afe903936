// The readers of image directories: flat or by class, with or without training and test splits.
#pragma once

#include "data/datasets/dataset_kind.h"

typedef enum {
    LAYOUT_FLAT,    // subdirectories are ignored, and the path may name one image
    LAYOUT_SPLITS,  // test splits are recognized, and all images are unlabeled
    LAYOUT_CLASSES, // subdirectories are splits and classes
    // The same, for work that needs no labels: an image whose class is unclear is unlabeled.
    LAYOUT_OPTIONAL_CLASSES,
} DirectoryLayout;

[[nodiscard]] bool directory_read_dataset(Dataset *dataset, const char *path,
                                          DirectoryLayout layout, Error *error);

// Reads the images below two subpaths of `directory`, without labels. The caller sets those, and
// then calls dataset_link_copies.
[[nodiscard]] bool directory_read_splits(Dataset *dataset, const char *directory,
                                         const char *training_subpath, const char *test_subpath,
                                         Error *error);

// Reads train/<class>/ and val/<class>/ for only the classes that `dataset` already names.
[[nodiscard]] bool imagenet_read_subset(Dataset *dataset, const char *directory, Error *error);
