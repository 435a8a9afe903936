// The cache's record of the rounds and the imported label files of one image directory. It
// identifies the images of a label file that has neither content hashes nor a manifest beside it.
#pragma once

#include "experiments/labeling/manifest.h"

typedef struct {
    Manifest *manifests;
    int manifest_count;
} ManifestList;

typedef struct {
    ManifestList rounds;
    ManifestList imports;
} History;

// The manifests are allocated in `allocations`.
[[nodiscard]] bool history_read(const char *image_directory, AllocationList *allocations,
                                History *history, Error *error);
// The latest round, of any image directory, whose selected images have exactly these names in this
// order. `names_key` joins their name keys. Without such a round, `round` has no entries.
[[nodiscard]] bool history_find_round(Hash names_key, AllocationList *allocations, Manifest *round,
                                      Error *error);

// A failure to write is logged as a warning, so that a read-only cache stays usable.
void history_add_round(const char *image_directory, const Manifest *round);
// Removes `superseded`, which may be nullptr.
void history_add_import(const char *image_directory, const Manifest *import,
                        const Manifest *superseded);
