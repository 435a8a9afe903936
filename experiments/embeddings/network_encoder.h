// A model file that embeds images: a vision transformer or a ResNet backbone. The embedding methods
// that use a network share it.
#pragma once

#include "experiments/embeddings/embedding_method.h"

typedef struct [[gnu::designated_init]] {
    const char *model; // a hub name, a directory or a file
    int image_size;    // 0 for the model's own
    OptionalBool crops_border;
    OptionalBool smooths_positions;
} NetworkEncoderOptions;

typedef struct NetworkEncoder NetworkEncoder;

// Reads the model's shape and preprocessing; its weights are loaded on first use. Sets the
// `dimension`, `preprocessing`, `identity`, `rows_key` and `cache_key` of `embedder`, and borrows
// it and `options.model`.
[[nodiscard]] NetworkEncoder *network_encoder_create(Embedder *embedder,
                                                     NetworkEncoderOptions options, Error *error);
void network_encoder_destroy(NetworkEncoder *encoder);
DEFINE_CLEANUP(NetworkEncoder, network_encoder_destroy)

// See EmbeddingMethod for the rest.
[[nodiscard]] bool network_encoder_embed(NetworkEncoder *encoder, const int *image_ids,
                                         int image_count, float *rows, Error *error);
[[nodiscard]] bool network_encoder_get_backbone(NetworkEncoder *encoder,
                                                const LoadedBackbone **backbone, Error *error);
void network_encoder_make_options_portable(const NetworkEncoder *encoder, Json *options);
// Of one image, weighted by the speed of the arithmetic relative to a ResNet's.
double network_encoder_count_macs(const NetworkEncoder *encoder);
