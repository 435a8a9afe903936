#include "experiments/models/model_file.h"

#include "experiments/models/model_config.h"

// Metadata entries are strings. Does nothing if `value` is nullptr.
static void add_metadata_entry(Json *metadata, const char *name, const Json *value) {
    if (value) {
        AUTO_FREE char *text = json_format(value);
        json_add_string(metadata, name, text);
    }
}

static Json *create_metadata(const ModelDescription *description,
                             const ModelProvenance *provenance) {
    OWNED(Json) *description_json = model_description_to_json(description);
    OWNED(Json) *provenance_json = provenance ? model_provenance_to_json(provenance) : nullptr;
    Json *metadata = json_create_object();
    json_add_string(metadata, "format", "pt"); // PyTorch's conventions
    add_metadata_entry(metadata, MODEL_DESCRIPTION_ENTRY, description_json);
    add_metadata_entry(metadata, MODEL_PROVENANCE_ENTRY, provenance_json);
    return metadata;
}

bool model_file_write(const char *path, const Parameters *parameters,
                      const ModelDescription *description, const ModelProvenance *provenance,
                      Error *error) {
    OWNED(Json) *metadata = create_metadata(description, provenance);
    [[gnu::cleanup(parameter_export_deinit)]] ParameterExport exported = {};
    parameter_export_init(&exported, parameters, metadata);
    Hash checksum = model_compute_checksum(&exported.tensors);
    json_add_string((Json *)safetensors_get_metadata(&exported.tensors), MODEL_CHECKSUM_ENTRY,
                    hash_to_hex(checksum).digits);
    return parameter_export_write(&exported, path, error);
}

bool model_has_backbone(const ModelFiles *files) {
    return safetensors_has_tensor(&files->tensors, "conv1.weight");
}

static bool read_described_input(const ModelFiles *files, StemKind *stem, ModelInput *input,
                                 Error *error) {
    [[gnu::cleanup(model_description_deinit)]] ModelDescription description = {};
    if (!model_description_read(files, &description, error)) {
        return false;
    }
    if (!model_description_parse_backbone(&description, error)) {
        return false;
    }
    *stem = description.stem;
    *input = model_input_from_preprocessing(&description.preprocessing);
    return true;
}

static bool read_input(const ModelFiles *files, StemKind *stem, ModelInput *input, Error *error) {
    if (model_files_has_entry(files, MODEL_DESCRIPTION_ENTRY)) {
        return read_described_input(files, stem, input, error);
    }
    if (!model_config_check_resnet(files, error)) {
        return false;
    }
    *stem = STEM_IMAGENET;
    return model_input_read_config(files, input, error);
}

bool model_read_backbone_input(const ModelFiles *files, int image_size, StemKind *stem,
                               Preprocessing *preprocessing, Error *error) {
    ModelInput input;
    if (!read_input(files, stem, &input, error) ||
        !resnet_check_tensors(resnet_detect_spec(&files->tensors), &files->tensors, error)) {
        return false;
    }
    return model_input_get_preprocessing(&input, image_size, 1, preprocessing, error);
}

static int select_inference_batch_size(int image_size) {
    constexpr int BATCH_PIXEL_COUNT = 1 << 20;
    constexpr int MAX_BATCH_SIZE = 128;
    int thread_count = cpu_get_thread_count();
    int batch_size = MAX(BATCH_PIXEL_COUNT / (image_size * image_size), thread_count);
    return MIN(batch_size, MAX_BATCH_SIZE);
}

bool model_load_backbone(const ModelFiles *files, int image_size, NetworkPrecision precision,
                         LoadedBackbone *loaded, Error *error) {
    *loaded = (LoadedBackbone){};
    StemKind stem;
    Preprocessing preprocessing;
    if (!model_read_backbone_input(files, image_size, &stem, &preprocessing, error)) {
        return false;
    }
    ResNetShape shape = {
        .spec = resnet_detect_spec(&files->tensors),
        .stem = stem,
        .image_size = preprocessing.image_size,
        .channel_count = preprocessing.channel_count,
        .batch_size = select_inference_batch_size(preprocessing.image_size),
        .kernels = kernels_get_for_isa(cpu_get_isa(), precision.resolved),
        .backend = precision.backend,
    };
    loaded->preprocessing = preprocessing;
    backbone_init(&loaded->backbone, shape);
    loaded->backbone.is_frozen = true;
    parameters_allocate(&loaded->backbone.parameters);
    if (!backbone_load_weights(&loaded->backbone, &files->tensors, error)) {
        loaded_backbone_deinit(loaded);
        return false;
    }
    return true;
}

void loaded_backbone_deinit(LoadedBackbone *loaded) {
    backbone_deinit(&loaded->backbone);
    *loaded = (LoadedBackbone){};
}
