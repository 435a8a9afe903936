#include "experiments/embeddings/pretraining_embedding.h"

#include "experiments/embeddings/network_encoder.h"
#include "experiments/models/pretraining.h"

typedef struct {
    NetworkEncoderOptions encoder_options;
    NetworkEncoder *encoder; // nullptr until the model is trained
    PretrainingPlan plan;    // {} if the options name a model
    char *cache_path;        // of the plan's model
} PretrainingState;

static bool create_encoder(Embedder *embedder, Error *error) {
    PretrainingState *state = embedder->state;
    state->encoder = network_encoder_create(embedder, state->encoder_options, error);
    return state->encoder != nullptr;
}

static bool init_from_plan(Embedder *embedder, Error *error) {
    const PretrainingMethod *method = embedder->method->variant;
    const EmbedderRequest *request = &embedder->request;
    PretrainingState *state = embedder->state;
    PretrainingRequest plan_request = {
        .method = method,
        .options = request->config->json,
        .images = request->images,
        .training_images = {.ids = request->split.pool_ids, .count = request->split.pool_count},
        .held_out_images = {.ids = request->split.test_ids, .count = request->split.test_count},
        .evaluator = request->evaluator,
        .precision = request->precision,
    };
    if (!pretraining_plan_init(&state->plan, &plan_request, error)) {
        return false;
    }
    state->cache_path = pretraining_plan_find_cache_path(&state->plan);
    state->encoder_options.model = state->cache_path;
    embedder->pretraining_name = method->display_name;
    embedder->key = state->plan.key;
    embedder->dimension =
        resnet_get_feature_count(resnet_get_spec(state->plan.options.architecture));
    if (file_is_absent(state->cache_path)) {
        return true;
    }
    if (!create_encoder(embedder, error)) {
        return error_add_context(error,
                                 "the cached %s model is unreadable or damaged (restore it, or "
                                 "delete it to train it again)",
                                 method->display_name);
    }
    return true;
}

static bool init_embedder(Embedder *embedder, Error *error) {
    PretrainingOptions options = pretraining_bind_options(embedder->request.config->json);
    PretrainingState *state = NEW(PretrainingState, 1);
    embedder->state = state;
    state->encoder_options = (NetworkEncoderOptions){
        .model = options.model_path,
        .image_size = options.image_size,
        // These methods have no such option that a saved model could record.
        .smooths_positions = {.is_set = true, .value = false},
    };
    if (!options.model_path) {
        return init_from_plan(embedder, error);
    }
    if (!create_encoder(embedder, error)) {
        return false;
    }
    embedder->model_name = options.model_path;
    embedder->key = embedder->rows_key;
    return true;
}

static void deinit_embedder(Embedder *embedder) {
    PretrainingState *state = embedder->state;
    network_encoder_destroy(state->encoder);
    pretraining_plan_deinit(&state->plan);
    free(state->cache_path);
    free(state);
}

static bool ensure_model(Embedder *embedder, Error *error) {
    const PretrainingState *state = embedder->state;
    if (state->encoder) {
        return true;
    }
    // Another embedding may have trained the model as its base since this one was created.
    if (file_is_absent(state->cache_path) &&
        !pretraining_train_cached_model(&state->plan, state->cache_path, error)) {
        return false;
    }
    return create_encoder(embedder, error);
}

static bool embed_images(Embedder *embedder, const int *image_ids, int image_count, float *rows,
                         Error *error) {
    const PretrainingState *state = embedder->state;
    return network_encoder_embed(state->encoder, image_ids, image_count, rows, error);
}

static void make_options_portable(const Embedder *embedder, Json *options) {
    const PretrainingState *state = embedder->state;
    network_encoder_make_options_portable(state->encoder, options);
}

static bool get_backbone(Embedder *embedder, const LoadedBackbone **backbone, Error *error) {
    if (!ensure_model(embedder, error)) {
        return false;
    }
    const PretrainingState *state = embedder->state;
    return network_encoder_get_backbone(state->encoder, backbone, error);
}

static EmbedderMacCounts count_macs(const Embedder *embedder) {
    const PretrainingState *state = embedder->state;
    if (state->encoder) {
        return (EmbedderMacCounts){.mac_count_per_image =
                                       network_encoder_count_macs(state->encoder)};
    }
    return (EmbedderMacCounts){
        .setup_mac_count = pretraining_plan_count_macs(&state->plan),
        .mac_count_per_image = pretraining_plan_count_macs_per_image(&state->plan),
        .setup_shape = pretraining_plan_get_objective_request(&state->plan).shape,
    };
}

// The plan binds the options itself, so the config has no options struct.
EmbeddingMethod pretraining_embedding_get_method(const PretrainingMethod *pretraining_method) {
    return (EmbeddingMethod){
        .name = pretraining_method->objective.name,
        .summary = pretraining_method->summary,
        .options = pretraining_method->objective.options,
        .variant = pretraining_method,
        .init = init_embedder,
        .deinit = deinit_embedder,
        .embed = embed_images,
        .make_options_portable = make_options_portable,
        .get_backbone = get_backbone,
        .prepare = ensure_model,
        .count_macs = count_macs,
    };
}
