// Caches the rows of an expensive embedding by image content, for all runs and commands. Each
// embedder has a directory of immutable packs, so writers need no lock.
#pragma once

#include "data/datasets/image_set.h"

typedef struct [[gnu::designated_init]] {
    Hash cache_key;
    int dimension;
    const ImageSet *images;
    const int *image_ids;
    int image_count;
} RowCacheRequest;

// A row index is a position in the request's `image_ids`.
typedef struct {
    char *directory;
    int dimension;
    Hash *image_hashes;   // for each row
    int *missing_indices; // ascending
    int missing_count;
} RowCache;

// Copies the cached rows into `rows`, unless that is nullptr, and lists the missing ones.
[[nodiscard]] bool row_cache_open(RowCacheRequest request, float *rows, RowCache *cache,
                                  Error *error);
// Writes the rows `row_indices` of `rows` as a new pack.
[[nodiscard]] bool row_cache_add(const RowCache *cache, const float *rows, const int *row_indices,
                                 int row_count, Error *error);
// Accepts {}.
void row_cache_close(RowCache *cache);
