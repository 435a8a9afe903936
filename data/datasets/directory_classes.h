// Derives the classes and the labels of a file-backed data set from its subdirectories.
#pragma once

#include "data/datasets/dataset.h"

// `class_paths` has each image's relative path without its split directory. Its entries are
// advanced past any wrapper directories.
// Unless `requires_labels` is set, a directory that is no valid class leaves its images unlabeled.
[[nodiscard]] bool directory_assign_classes(Dataset *dataset, const char **class_paths,
                                            bool requires_labels, Error *error);
