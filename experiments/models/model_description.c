#include "experiments/models/model_description.h"

#include "data/datasets/dataset.h"

constexpr int FORMAT_VERSION = 1;

Json *model_description_to_json(const ModelDescription *description) {
    Json *json = json_create_object();
    json_add_number(json, "format", FORMAT_VERSION);
    json_add_string(json, "model", description->kind);
    if (description->class_count > 0) {
        json_set(json, "classes",
                 json_from_strings(description->class_names, description->class_count));
        json_add_number(json, "labeled", description->labeled_count);
        if (description->bit_depth.is_set) {
            json_add_number(json, "bit_depth", description->bit_depth.value);
        }
    }
    if (description->has_backbone) {
        json_add_string(json, "stem", stem_get_name(description->stem));
        json_set(json, "preprocessing", preprocessing_to_json(&description->preprocessing));
    } else if (description->embedding_options) {
        json_set(json, "embedding", json_copy(description->embedding_options));
        json_set(json, "preprocessing", preprocessing_to_json(&description->preprocessing));
        json_add_string(json, "embedder", hash_to_hex(description->embedder_identity).digits);
        if (description->embedder_commit) {
            json_add_string(json, "embedder_commit", description->embedder_commit);
        }
    }
    if (description->pretraining_settings) {
        json_set(json, "training", json_copy(description->pretraining_settings));
    }
    return json;
}

static bool check_format_version(const Json *json, Error *error) {
    int format_version = json_get_int(json, "format");
    if (format_version > FORMAT_VERSION) {
        return error_set_invalid_input(error, "it was saved by a newer alba; upgrade to read it");
    }
    if (format_version < 1) {
        return error_set_invalid_input(
            error, "it was not saved by alba, so its classes and preprocessing are unknown");
    }
    return true;
}

// The names borrow from `classes`.
static void read_class_names(const Json *classes, ModelDescription *description) {
    if (!json_is_string_array(classes) || json_get_length(classes) > DATASET_MAX_CLASS_COUNT) {
        return;
    }
    description->owned_class_names = NEW(const char *, json_get_length(classes));
    description->class_names = description->owned_class_names;
    JSON_EACH (name, classes) {
        description->owned_class_names[description->class_count++] = json_as_string(name);
    }
}

// In a saved embedding an absent "smooth" means false, whatever the option's default is.
static void add_implied_embedding_options(Json *options) {
    if (string_equals(json_get_string(options, "method"), "vit") && !json_get(options, "smooth")) {
        json_add_bool(options, "smooth", false);
    }
}

bool model_description_from_json(const Json *json, ModelDescription *description, Error *error) {
    *description = (ModelDescription){};
    if (!check_format_version(json, error)) {
        return false;
    }
    Json *copy = json_copy(json);
    add_implied_embedding_options(json_get(copy, "embedding"));
    description->owned_json = copy;
    description->kind = json_get_string(copy, "model");
    read_class_names(json_get(copy, "classes"), description);
    description->labeled_count = json_get_int(copy, "labeled");
    description->bit_depth = (OptionalInt){
        .is_set = json_get(copy, "bit_depth") != nullptr,
        .value = json_get_int(copy, "bit_depth"),
    };
    description->has_backbone = json_get(copy, "stem") != nullptr;
    description->embedding_options = json_get(copy, "embedding");
    description->embedder_identity = hash_from_hex(json_get_string(copy, "embedder"));
    description->pretraining_settings = json_get(copy, "training");
    return true;
}

bool model_description_read(const ModelFiles *files, ModelDescription *description, Error *error) {
    const char *text = model_files_get_entry(files, MODEL_DESCRIPTION_ENTRY);
    // Text that does not parse has no format version, which gives the more useful error.
    OWNED(Json) *json = json_parse(text, strlen(text), error);
    return model_description_from_json(json, description, error);
}

bool model_description_parse_backbone(ModelDescription *description, Error *error) {
    const Json *json = description->owned_json;
    if (!stem_parse_name(json_get_string(json, "stem"), &description->stem, error)) {
        return false;
    }
    return preprocessing_from_json(json_get(json, "preprocessing"), &description->preprocessing,
                                   error);
}

void model_description_deinit(ModelDescription *description) {
    json_destroy(description->owned_json);
    free(description->owned_class_names);
    *description = (ModelDescription){};
}
