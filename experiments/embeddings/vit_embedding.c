// The embedding by a pretrained model from a file or a hub: a vision transformer's pooled tokens,
// or a ResNet backbone's pooled features.
#include "experiments/embeddings/network_encoder.h"

static const Option OPTIONS[] = {
    {.name = "model",
     .type = OPTION_STRING,
     .default_value = "\"facebook/dinov2-small\"",
     .help = "a hub name, a directory or a file: DINO, DINOv2, or a ResNet-18 backbone",
     .field = OPTION_FIELD(NetworkEncoderOptions, model)},
    {.name = "size",
     .type = OPTION_INT,
     .help = "input width and height, rounded to whole patches (default: the model's own)",
     .min = 8,
     .max = 2048,
     .field = OPTION_FIELD(NetworkEncoderOptions, image_size)},
    {.name = "crop",
     .type = OPTION_BOOL,
     .help = "crop the border as the model's preprocessing does (default: true)",
     .field = OPTION_FIELD(NetworkEncoderOptions, crops_border)},
    {.name = "smooth",
     .type = OPTION_BOOL,
     .help = "resize positions from the model's own size, not as its library does (default: true "
             "for transformers' DINOv2 below its own size, except at 98)",
     .field = OPTION_FIELD(NetworkEncoderOptions, smooths_positions)},
    {},
};

static void add_dataset_defaults(Json *user_options, const DatasetKind *kind) {
    if (kind->default_vit_model && !json_get(user_options, "model")) {
        json_add_string(user_options, "model", kind->default_vit_model);
    }
}

static bool init_embedder(Embedder *embedder, Error *error) {
    const NetworkEncoderOptions *options = embedder->request.config->options;
    embedder->state = network_encoder_create(embedder, *options, error);
    embedder->model_name = options->model;
    embedder->key = embedder->rows_key;
    return embedder->state != nullptr;
}

static void deinit_embedder(Embedder *embedder) {
    network_encoder_destroy(embedder->state);
}

static bool embed_images(Embedder *embedder, const int *image_ids, int image_count, float *rows,
                         Error *error) {
    return network_encoder_embed(embedder->state, image_ids, image_count, rows, error);
}

static void make_options_portable(const Embedder *embedder, Json *options) {
    network_encoder_make_options_portable(embedder->state, options);
}

static bool get_backbone(Embedder *embedder, const LoadedBackbone **backbone, Error *error) {
    return network_encoder_get_backbone(embedder->state, backbone, error);
}

static EmbedderMacCounts count_macs(const Embedder *embedder) {
    return (EmbedderMacCounts){.mac_count_per_image = network_encoder_count_macs(embedder->state)};
}

const EmbeddingMethod VIT_EMBEDDING = {
    .name = "vit",
    .summary = "a pretrained vision transformer's class token",
    .options = OPTIONS,
    .options_bytes = sizeof(NetworkEncoderOptions),
    .init = init_embedder,
    .deinit = deinit_embedder,
    .embed = embed_images,
    .add_dataset_defaults = add_dataset_defaults,
    .make_options_portable = make_options_portable,
    .get_backbone = get_backbone,
    .count_macs = count_macs,
};
