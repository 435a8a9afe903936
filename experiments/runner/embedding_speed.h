// Times an embedding method on this machine, without writing to the cache.
#pragma once

#include "experiments/embeddings/embedder.h"

typedef struct {
    double setup_seconds; // of loading the model, or of a pretraining that is still to do
    double seconds_per_image;
} EmbeddingSpeed;

// Takes a few seconds at most. `images` has at least one id.
[[nodiscard]] bool embedding_measure_speed(Embedder *embedder, ImageIds images,
                                           EmbeddingSpeed *speed, Error *error);
