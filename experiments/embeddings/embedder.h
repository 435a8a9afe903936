// Runs an embedding method: normalizes its rows, and caches those of an expensive method.
#pragma once

#include "experiments/embeddings/embedding_method.h"

[[nodiscard]] Embedder *embedder_create(EmbedderRequest request, Error *error);
void embedder_destroy(Embedder *embedder);
DEFINE_CLEANUP(Embedder, embedder_destroy)

// Returns image_count x dimension values, in rows of length 1. The caller frees them.
[[nodiscard]] float *embedder_embed(Embedder *embedder, const int *image_ids, int image_count,
                                    Error *error);

// The number of rows that embedder_embed would add to the cache; 0 for an inexpensive method.
[[nodiscard]] bool embedder_count_uncached_images(const Embedder *embedder, const int *image_ids,
                                                  int image_count, int *uncached_count,
                                                  Error *error);
