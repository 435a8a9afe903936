// What the requests of several workflows have in common.
#pragma once

#include "core/formats/json.h"
#include "data/datasets/registry.h"

// Borrowed strings. {} is the empty list.
typedef struct {
    const char *const *items;
    int item_count;
} StringArray;

// Applies each "key.path=value" of `assignments` to `settings`, in order.
[[nodiscard]] bool arguments_apply_assignments(StringArray assignments, Json *settings,
                                               Error *error);

// `data_directory`, or the default directory of data sets if it is nullptr.
const char *arguments_get_data_directory(const char *data_directory);

// `images` is a path, which takes precedence, or the name of a built-in data set.
[[nodiscard]] Dataset *arguments_open_images(const char *images, DirectoryLayout layout,
                                             const char *data_directory, Error *error);
