#include "experiments/models/pretraining_base.h"

#include "al/algorithms/neighbors.h"
#include "experiments/models/model_file.h"
#include "nn/objectives/registry.h"

static constexpr char DEFAULT_METHOD_NAME[] = "simclr";
// The settings that determine the backbone.
static const char *const BACKBONE_KEYS[] = {"stem", "architecture", "size"};
// The options that a base which is trained inherits, unless it has its own.
static const char *const INHERITED_KEYS[] = {"recipe", "stem", "architecture", "size",
                                             "mirror", "seed", "monitor"};

static const PretrainingMethod *find_base_method(const char *name, Error *error) {
    const PretrainingMethod *method = pretraining_find_method(name);
    if (!method || method->set_neighbors) {
        error_set(error, ERROR_INVALID_INPUT,
                  "a base is a simclr, moco, swav or autoencoder model, not \"%s\"", name);
        return nullptr;
    }
    return method;
}

static bool adopt_backbone_settings(PretrainingPlan *plan, const Json *base_settings,
                                    Error *error) {
    OWNED(Json) *defaults = json_parse_trusted("{\"architecture\": \"resnet18\"}");
    for (int i = 0; i < COUNT_OF(BACKBONE_KEYS); i++) {
        const char *key = BACKBONE_KEYS[i];
        const Json *value = json_get(json_get(base_settings, key) ? base_settings : defaults, key);
        if (!value) {
            return error_set_invalid_input(error, "the model does not record its %s", key);
        }
        const Json *requested_value = json_get(plan->request.options, key);
        if (requested_value && !json_equals(requested_value, value)) {
            AUTO_FREE char *text = json_format(value);
            return error_set_invalid_input(
                error, "its %s is %s, so embedding.%s must be that or absent", key, text, key);
        }
        json_set(plan->settings, key, json_copy(value));
    }
    return true;
}

static bool check_base_file(PretrainingPlan *plan, const ModelFiles *files, Error *error) {
    const PretrainingRequest *request = &plan->request;
    [[gnu::cleanup(model_description_deinit)]] ModelDescription description = {};
    if (!model_description_read(files, &description, error) ||
        !find_base_method(description.kind, error) ||
        !model_description_parse_backbone(&description, error)) {
        return false;
    }
    if (description.preprocessing.channel_count != request->images->channel_count) {
        return error_set_invalid_input(error, "it takes images of %d channels, and these have %d",
                                       description.preprocessing.channel_count,
                                       request->images->channel_count);
    }
    if (!model_provenance_check_held_out(files, request->images, request->held_out_images, error) ||
        !adopt_backbone_settings(plan, description.pretraining_settings, error)) {
        return false;
    }
    const ResNetSpec *spec = resnet_get_spec(pretraining_bind_options(plan->settings).architecture);
    return resnet_check_tensors(spec, &files->tensors, error);
}

static bool resolve_file(PretrainingPlan *plan, const char *path, Error *error) {
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    if (!model_files_open_path(path, &files, error) || !check_base_file(plan, &files, error)) {
        return false;
    }
    plan->base_path = string_copy(path);
    plan->base_key = model_compute_checksum(&files.tensors);
    return true;
}

// `user_options` has the key "method", which this removes.
static bool resolve_method(PretrainingPlan *plan, Json *user_options, Error *error) {
    const PretrainingMethod *method =
        find_base_method(json_get_string(user_options, "method"), error);
    if (!method) {
        return false;
    }
    json_remove(user_options, "method");
    for (int i = 0; i < COUNT_OF(INHERITED_KEYS); i++) {
        const Json *value = json_get(plan->request.options, INHERITED_KEYS[i]);
        if (value && !json_get(user_options, INHERITED_KEYS[i])) {
            json_set(user_options, INHERITED_KEYS[i], json_copy(value));
        }
    }
    OWNED(Json) *options = options_resolve(OPTION_TABLES(method->objective.options), user_options,
                                           method->objective.name, error);
    if (!options) {
        return false;
    }
    const char *model_path = pretraining_bind_options(options).model_path;
    if (model_path) {
        return resolve_file(plan, model_path, error);
    }
    PretrainingRequest request = plan->request;
    request.method = method;
    request.options = options;
    plan->base_plan = NEW(PretrainingPlan, 1);
    if (!pretraining_plan_init(plan->base_plan, &request, error)) {
        return false;
    }
    plan->base_path = pretraining_plan_find_cache_path(plan->base_plan);
    plan->base_key = plan->base_plan->key;
    return adopt_backbone_settings(plan, plan->base_plan->settings, error);
}

static bool resolve_base(PretrainingPlan *plan, Error *error) {
    const Json *base = json_get(plan->request.options, "base");
    if (json_is_string(base) && !pretraining_find_method(json_as_string(base))) {
        return resolve_file(plan, json_as_string(base), error);
    }
    OWNED(Json) *user_options = options_expand(base, "method", DEFAULT_METHOD_NAME, "base", error);
    return user_options && resolve_method(plan, user_options, error);
}

bool pretraining_base_resolve(PretrainingPlan *plan, Error *error) {
    if (!resolve_base(plan, error)) {
        return error_add_context(error, "embedding.base");
    }
    // The key identifies the base wherever its file is, so the saved model does not depend on that.
    json_set(plan->settings, "base", json_create_string(hash_to_hex(plan->base_key).digits));
    return true;
}

bool pretraining_base_load_weights(const PretrainingPlan *plan, Backbone *backbone, Error *error) {
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    if (!model_files_open_path(plan->base_path, &files, error) ||
        !backbone_load_weights(backbone, &files.tensors, error)) {
        return error_add_context(error, "embedding.base");
    }
    return true;
}

NeighborTable pretraining_base_find_neighbors(const PretrainingPlan *plan, ImageFeatures images,
                                              AllocationList *allocations) {
    int neighbor_count = json_get_int(plan->settings, "neighbors");
    RowSet rows = row_set_from_matrix(images.features);
    AUTO_FREE Neighbor *neighbors = neighbors_find_nearest(rows, rows, neighbor_count, true);
    size_t id_count = (size_t)plan->request.images->image_count * neighbor_count;
    int *ids = ALLOCATION_LIST_NEW(allocations, int, id_count);
    for (size_t row = 0; row < (size_t)rows.row_count; row++) {
        int *neighbor_ids = ids + (size_t)images.ids[row] * neighbor_count;
        for (int rank = 0; rank < neighbor_count; rank++) {
            neighbor_ids[rank] = images.ids[neighbors[row * neighbor_count + rank].column];
        }
    }
    return (NeighborTable){.ids = ids, .neighbor_count = neighbor_count};
}
