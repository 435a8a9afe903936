#include "experiments/learners/embedding_head.h"

#include "data/remote/model_cache.h"
#include "experiments/embeddings/registry.h"
#include "experiments/learners/saved_backbone.h"
#include "nn/models/linear.h"

bool embedding_head_extract_features(LearnerModel *, FeatureProvider *provider, ExampleSet examples,
                                     AllocationList *allocations, Matrix *features, Error *error) {
    if (examples.split == SPLIT_TEST) {
        return dataset_context_get_embedding(provider->dataset_context, SPLIT_TEST,
                                             examples.indices, examples.example_count, features,
                                             error);
    }
    Matrix embedding;
    if (!feature_provider_get_embedding(provider, &embedding, error)) {
        return false;
    }
    *features =
        learner_select_rows(embedding, examples.indices, examples.example_count, allocations);
    return true;
}

// Writes the tensors of `backbone`, unless it is nullptr, and then the head.
static bool write_model_file(const SaveRequest *request, const Parameters *backbone,
                             const ModelDescription *description, Error *error) {
    [[gnu::cleanup(parameters_deinit)]] Parameters parameters = {};
    if (backbone) {
        parameters.tensors = NEW(Parameter, backbone->tensor_count);
        memcpy(parameters.tensors, backbone->tensors, backbone->tensor_count * sizeof(Parameter));
        parameters.tensor_count = backbone->tensor_count;
        parameters.value_count = backbone->value_count;
    }
    const HeadModel *model = request->model;
    Linear head =
        linear_add(&parameters, "fc", model->feature_count, request->provider->class_count, 0);
    parameters_allocate(&parameters);
    if (backbone) {
        memcpy(parameters.values, backbone->values, head.offset * sizeof(float));
    }
    memcpy(parameters.values + head.offset, model->parameters,
           linear_get_parameter_count(head) * sizeof(float));
    return model_file_write(request->path, &parameters, description, nullptr, error);
}

// With it, another library can download the same weights. Empty unless `name` is a hub model's.
static Digest read_hub_commit(const char *name) {
    if (!name || file_exists(name) || !hub_is_name(name)) {
        return (Digest){};
    }
    AUTO_FREE char *directory = model_cache_get_directory(name);
    return model_cache_read_commit(directory);
}

// A ResNet backbone is saved with the head. Any other embedding is saved as its options, with the
// hash of its weights.
bool embedding_head_save(const SaveRequest *request, Error *error) {
    Embedder *embedder = dataset_context_get_embedder(request->provider->dataset_context, error);
    if (!embedder) {
        return false;
    }
    const LoadedBackbone *loaded = nullptr;
    if (embedder->method->get_backbone &&
        !embedder->method->get_backbone(embedder, &loaded, error)) {
        return false;
    }
    ModelDescription description = request->description;
    description.preprocessing = embedder->preprocessing;
    if (loaded) {
        description.has_backbone = true;
        description.stem = loaded->backbone.shape.stem;
        return write_model_file(request, &loaded->backbone.parameters, &description, error);
    }
    OWNED(Json) *embedding_options = json_copy(embedder->request.config->json);
    json_remove(embedding_options, "label");
    embedder->method->make_options_portable(embedder, embedding_options);
    description.embedding_options = embedding_options;
    description.embedder_identity = embedder->identity;
    Digest commit = read_hub_commit(embedder->model_name);
    description.embedder_commit = *commit.digits ? commit.digits : nullptr;
    return write_model_file(request, nullptr, &description, error);
}

static bool read_embedding_config(const LoadRequest *request, EmbeddingConfig *config,
                                  Error *error) {
    OWNED(Json) *options = json_copy(request->description->embedding_options);
    if (request->embedding_model && json_get(options, "model")) {
        json_set(options, "model", json_create_string(request->embedding_model));
    }
    if (!options) {
        return error_set_invalid_input(error, "it does not say which embedding it was trained on");
    }
    if (!embedding_config_init(config, options, nullptr, error)) {
        return error_add_context(error, "it does not say which embedding it was trained on");
    }
    return true;
}

static bool embed_images(const LoadRequest *request, AllocationList *allocations, Matrix *features,
                         Error *error) {
    [[gnu::cleanup(embedding_config_deinit)]] EmbeddingConfig config = {};
    if (!read_embedding_config(request, &config, error)) {
        return false;
    }
    EmbedderRequest embedder_request = {
        .config = &config,
        .images = request->images,
        .precision = network_precision_resolve(PRECISION_SETTING_AUTO, BACKEND_AUTO),
    };
    OWNED(Embedder) *embedder = embedder_create(embedder_request, error);
    if (!embedder) {
        return false;
    }
    if (!hash_equals(embedder->identity, request->description->embedder_identity)) {
        return error_set_invalid_input(
            error,
            "it was trained on other weights or config files of %s than those found "
            "here; name the right ones with " PARAMETER_NAME("model"),
            embedder->model_name ? embedder->model_name : config.method->name);
    }
    int image_count = request->image_ids.count;
    float *rows = embedder_embed(embedder, request->image_ids.ids, image_count, error);
    if (!rows) {
        return false;
    }
    allocation_list_add(allocations, rows);
    *features =
        (Matrix){.data = rows, .row_count = image_count, .column_count = embedder->dimension};
    return true;
}

bool embedding_head_load_features(const LoadRequest *request, AllocationList *allocations,
                                  Matrix *features, Error *error) {
    if (!model_has_backbone(request->files)) {
        return embed_images(request, allocations, features, error);
    }
    float *values = saved_backbone_extract_features(request, allocations, features, error);
    if (!values) {
        return false;
    }
    matrix_normalize_rows(*features, values);
    return true;
}
