// Selection from .npy files.
#pragma once

#include "experiments/selection/array_selection.h"

// Any path may be nullptr.
typedef struct [[gnu::designated_init]] {
    const char *embeddings_path;
    const char *probabilities_path;
    const char *labels_path;
} ArrayPaths;

// Copies of an image are recognized by the file of image ids beside the embeddings, if it exists.
[[nodiscard]] Selection *select_from_array_files(ArrayPaths paths,
                                                 const ArraySelectionConfig *config, Error *error);
