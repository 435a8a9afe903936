// The data sets that alba knows by name, and the kind of a user's image directory.
#pragma once

#include "data/datasets/dataset.h"
#include "data/datasets/directory.h"

extern const DatasetKind DATASET_KINDS[];
extern const int DATASET_KIND_COUNT;
// Not among DATASET_KINDS. Its `mean` and `stddev` are ImageNet's.
extern const DatasetKind DIRECTORY_KIND;

// nullptr if `name` is not in DATASET_KINDS.
const DatasetKind *dataset_find_kind(const char *name);

// Reads a user's directory as a data set of DIRECTORY_KIND.
[[nodiscard]] Dataset *dataset_open_directory(const char *path, DirectoryLayout layout,
                                              Error *error);

// This file is in a data set's directory while an archive of many files is unpacked there.
static constexpr char DATASET_INCOMPLETE_MARKER[] = "INCOMPLETE";
