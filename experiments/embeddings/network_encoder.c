#include "experiments/embeddings/network_encoder.h"

#include "data/datasets/batch.h"
#include "experiments/models/model_config.h"
#include "experiments/store/store.h"
#include "nn/models/vit.h"

struct NetworkEncoder {
    Embedder *embedder;
    NetworkEncoderOptions options;
    ModelFiles files;
    bool is_transformer;
    bool is_loaded;

    VitShape vit_shape;
    bool smooths_positions;
    Vit *vit;

    StemKind stem;
    LoadedBackbone resnet;
};

static DenseArithmetic get_vit_arithmetic(const NetworkEncoder *encoder) {
    return vit_select_arithmetic(encoder->embedder->request.precision);
}

// The transformers library samples a finer grid of positions without antialiasing. Below DINOv2's
// own size that costs up to 16 points of accuracy, except on the grid of the local crops that it
// was trained on.
static bool smooths_positions_by_default(const VitShape *shape, int native_grid_size,
                                         int grid_size) {
    constexpr int LOCAL_CROP_GRID_SIZE = 7;
    return !shape->antialiases_positions && native_grid_size < shape->trained_grid_size &&
           grid_size < native_grid_size && grid_size != LOCAL_CROP_GRID_SIZE;
}

static bool read_transformer_input(NetworkEncoder *encoder, Error *error) {
    VitShape *shape = &encoder->vit_shape;
    Preprocessing *preprocessing = &encoder->embedder->preprocessing;
    ModelInput input;
    if (!model_config_read_transformer(&encoder->files, shape, error) ||
        !model_input_read_config(&encoder->files, &input, error)) {
        return false;
    }
    Preprocessing native;
    if (!model_input_get_preprocessing(&input, encoder->options.image_size, shape->patch_size,
                                       preprocessing, error) ||
        !model_input_get_preprocessing(&input, input.preprocessing.image_size, shape->patch_size,
                                       &native, error)) {
        return false;
    }
    int native_grid_size = native.image_size / shape->patch_size;
    int grid_size = preprocessing->image_size / shape->patch_size;
    OptionalBool option = encoder->options.smooths_positions;
    encoder->smooths_positions =
        option.is_set ? option.value
                      : smooths_positions_by_default(shape, native_grid_size, grid_size);
    shape->intermediate_grid_size = encoder->smooths_positions ? native_grid_size : 0;
    encoder->embedder->dimension = shape->dimension;
    return true;
}

static bool read_input(NetworkEncoder *encoder, Error *error) {
    encoder->is_transformer = !model_has_backbone(&encoder->files);
    if (encoder->is_transformer) {
        return read_transformer_input(encoder, error);
    }
    encoder->embedder->dimension =
        resnet_get_feature_count(resnet_detect_spec(&encoder->files.tensors));
    return model_read_backbone_input(&encoder->files, encoder->options.image_size, &encoder->stem,
                                     &encoder->embedder->preprocessing, error);
}

static bool check_aspect_ratios(const Embedder *embedder, Error *error) {
    const ImageSet *images = embedder->request.images;
    if (embedder->preprocessing.requires_square_images && image_set_is_file_backed(images) &&
        !images->has_square_images) {
        return error_set_invalid_input(
            error,
            "\"do_center_crop\": false in %s is supported only for square images, or with a "
            "\"size\" that gives \"height\" and \"width\"",
            MODEL_PREPROCESSOR_FILE);
    }
    return true;
}

// Distinguishes the arithmetic that computes the rows, which "auto" alone does not.
static Hash extend_key_by_arithmetic(const NetworkEncoder *encoder, Hash key) {
    static const char *const DENSE_NAMES[] = {
        [DENSE_F32] = "f32",
        [DENSE_INT16] = "auto",
        [DENSE_INT8] = "int8",
        [DENSE_ONEDNN_F32] = "f32",
        [DENSE_ONEDNN_BF16] = "onednn-bf16",
    };
    NetworkPrecision precision = encoder->embedder->request.precision;
    if (!encoder->is_transformer) {
        return hash_string(key, precision_get_name(precision.resolved));
    }
    DenseArithmetic arithmetic = get_vit_arithmetic(encoder);
    // Format version 1 caches int16 rows under the name of the setting.
    bool is_named_bf16 = arithmetic == DENSE_INT16 && precision.setting == PRECISION_SETTING_BF16;
    return hash_string(key, is_named_bf16 ? "bf16" : DENSE_NAMES[arithmetic]);
}

static void set_keys(const NetworkEncoder *encoder) {
    Embedder *embedder = encoder->embedder;
    const VitShape *shape = &encoder->vit_shape;
    Hash weights_hash = model_files_hash(&encoder->files);
    if (shape->custom_epsilon > 0) {
        weights_hash = hash_bytes(weights_hash, &shape->custom_epsilon, sizeof(float));
    }
    if (shape->activation != VIT_ACTIVATION_GELU || shape->pooling != VIT_POOLING_CLASS_TOKEN) {
        int settings[] = {shape->activation, shape->pooling, shape->pools_prefix_tokens};
        weights_hash = hash_bytes(weights_hash, settings, sizeof settings);
    }
    OWNED(Json) *preprocessing = preprocessing_to_json(&embedder->preprocessing);
    embedder->identity = hash_json(weights_hash, preprocessing);

    Hash key = hash_json(hash_join(store_create_key("network rows"), weights_hash), preprocessing);
    if (shape->intermediate_grid_size > 0) {
        key = hash_number(key, shape->intermediate_grid_size);
    }
    key = hash_number(key, embedder->preprocessing.center_rounds_down);
    embedder->rows_key = network_precision_extend_key(embedder->request.precision, key);
    embedder->cache_key = extend_key_by_arithmetic(encoder, key);
}

NetworkEncoder *network_encoder_create(Embedder *embedder, NetworkEncoderOptions options,
                                       Error *error) {
    OWNED(NetworkEncoder) *encoder = NEW(NetworkEncoder, 1);
    *encoder = (NetworkEncoder){.embedder = embedder, .options = options};
    if (!model_files_open(options.model, &encoder->files, error)) {
        return nullptr;
    }
    Subset split = embedder->request.split;
    ImageIds held_out_images = {.ids = split.test_ids, .count = split.test_count};
    if (!read_input(encoder, error) || !check_aspect_ratios(embedder, error) ||
        !model_provenance_check_held_out(&encoder->files, embedder->request.images, held_out_images,
                                         error)) {
        error_prepend(error, "the model %s", options.model);
        return nullptr;
    }
    if (options.crops_border.is_set && !options.crops_border.value) {
        embedder->preprocessing.resize_size = embedder->preprocessing.image_size;
    }
    set_keys(encoder);
    return TAKE(encoder);
}

void network_encoder_destroy(NetworkEncoder *encoder) {
    if (!encoder) {
        return;
    }
    vit_destroy(encoder->vit);
    loaded_backbone_deinit(&encoder->resnet);
    model_files_close(&encoder->files);
    free(encoder);
}

static bool load_weights(NetworkEncoder *encoder, Error *error) {
    const Embedder *embedder = encoder->embedder;
    if (encoder->is_transformer) {
        encoder->vit =
            vit_load(&encoder->files.tensors, encoder->vit_shape,
                     embedder->preprocessing.image_size, get_vit_arithmetic(encoder), error);
        return encoder->vit != nullptr;
    }
    if (!model_load_backbone(&encoder->files, encoder->options.image_size,
                             embedder->request.precision, &encoder->resnet, error)) {
        return false;
    }
    encoder->resnet.preprocessing = embedder->preprocessing;
    return true;
}

static bool ensure_weights(NetworkEncoder *encoder, Error *error) {
    if (encoder->is_loaded) {
        return true;
    }
    if (!load_weights(encoder, error)) {
        return error_add_context(error, "the model %s", encoder->options.model);
    }
    file_discard_mapped_pages(encoder->files.mapping);
    encoder->is_loaded = true;
    return true;
}

bool network_encoder_embed(NetworkEncoder *encoder, const int *image_ids, int image_count,
                           float *rows, Error *error) {
    if (!ensure_weights(encoder, error)) {
        return false;
    }
    const Embedder *embedder = encoder->embedder;
    BatchLoader loader = {.images = embedder->request.images,
                          .preprocessing = embedder->preprocessing};
    if (!encoder->is_transformer) {
        ImageSource source = {.fill = batch_loader_fill, .context = &loader};
        return backbone_extract_features(&encoder->resnet.backbone, source, image_ids, image_count,
                                         rows, error);
    }
    constexpr int CHANNEL_COUNT = 3;
    size_t image_size = embedder->preprocessing.image_size;
    AUTO_FREE float *pixels =
        NEW_ALIGNED(float, image_size * image_size * CHANNEL_COUNT * image_count);
    if (!batch_loader_fill(&loader, image_ids, image_count, nullptr, pixels, error)) {
        return false;
    }
    vit_embed(encoder->vit, pixels, image_count, rows);
    return true;
}

bool network_encoder_get_backbone(NetworkEncoder *encoder, const LoadedBackbone **backbone,
                                  Error *error) {
    *backbone = nullptr;
    if (encoder->is_transformer) {
        return true;
    }
    if (!ensure_weights(encoder, error)) {
        return false;
    }
    *backbone = &encoder->resnet;
    return true;
}

void network_encoder_make_options_portable(const NetworkEncoder *encoder, Json *options) {
    AUTO_FREE char *absolute_path = realpath(encoder->options.model, nullptr);
    if (absolute_path) {
        json_set(options, "model", json_create_string(absolute_path));
    }
    if (encoder->smooths_positions) {
        json_set(options, "smooth", json_create_bool(true));
    }
}

double network_encoder_count_macs(const NetworkEncoder *encoder) {
    const Embedder *embedder = encoder->embedder;
    if (encoder->is_transformer) {
        double relative_cost = get_vit_arithmetic(encoder) == DENSE_F32 ? 0.75 : 0.5;
        return relative_cost *
               vit_count_macs(encoder->vit_shape, embedder->preprocessing.image_size);
    }
    constexpr int TYPICAL_BATCH_SIZE = 64;
    return resnet_count_macs((ResNetShape){
        .spec = resnet_detect_spec(&encoder->files.tensors),
        .stem = encoder->stem,
        .image_size = embedder->preprocessing.image_size,
        .channel_count = embedder->preprocessing.channel_count,
        .batch_size = TYPICAL_BATCH_SIZE,
        .kernels = kernels_get_for_isa(cpu_get_isa(), embedder->request.precision.resolved),
    });
}
