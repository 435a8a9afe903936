#include "experiments/models/model_config.h"

#include <math.h>

#include "experiments/models/config_rules.h"
#include "experiments/models/transformer_settings.h"
#include "nn/models/tensor_names.h"
#include "nn/ops/attention.h"

// timm's architectures whose forward pass alba implements. Others, such as the quickgelu and gap
// variants, have the same tensors and compute something else.
typedef struct [[gnu::designated_init]] {
    const char *names; // a pattern for name_matches_pattern
    ModelFamily family;
    int head_count; // unless model_args overrides it
} Architecture;

#define VIT_NAMES(size)                                                                            \
    "@(vit|deit|deit3)_" size "_patch+([0-9])_@(224|384|?(reg4_)dinov2)?(_dino|_in21k|_sam|_miil)"

static const Architecture ARCHITECTURES[] = {
    {.names = "?(gluon_|ssl_|swsl_|tv_)resnet@(18|34|50)?(_v1b)", .family = FAMILY_RESNET},
    {.names = "test_vit", .family = FAMILY_VIT, .head_count = 2},
    {.names = VIT_NAMES("tiny"), .family = FAMILY_VIT, .head_count = 3},
    {.names = VIT_NAMES("small") "|vit_small_patch16_36x1_224",
     .family = FAMILY_VIT,
     .head_count = 6},
    {.names = "deit3_medium_patch16_224", .family = FAMILY_VIT, .head_count = 8},
    {.names = VIT_NAMES("base"), .family = FAMILY_VIT, .head_count = 12},
    {.names = "vit_base_patch16_plus_240|vit_base_patch32_plus_256",
     .family = FAMILY_VIT,
     .head_count = 14},
    {.names = VIT_NAMES("large") "|vit_intern300m_patch14_448",
     .family = FAMILY_VIT,
     .head_count = 16},
};

static bool check_allowed_value(ConfigSection section, const Json *value,
                                const char *allowed_values, Error *error) {
    AUTO_FREE char *list_text = string_format("[%s]", allowed_values);
    OWNED(Json) *candidates = json_parse_trusted(list_text);
    JSON_EACH (candidate, candidates) {
        if (json_equals(value, candidate)) {
            return true;
        }
    }
    AUTO_FREE char *reason = string_format("alba implements only %s", allowed_values);
    return config_refuse_value(section, value, reason, error);
}

static bool agrees_with_shape(const Json *value, KeyHandling handling, const VitShape *shape) {
    double number = json_as_double(value);
    switch (handling) {
    case KEY_DIMENSION:
        return number == shape->dimension;
    case KEY_DEPTH:
        return number == shape->depth;
    case KEY_HEAD_COUNT:
        return number * ATTENTION_HEAD_DIMENSION == shape->dimension;
    case KEY_REGISTER_COUNT:
        return number == shape->register_count;
    case KEY_PATCH_SIZE:
        return config_get_square_size(value) == shape->patch_size;
    case KEY_MLP_RATIO:
        return floor(number * shape->dimension) == shape->hidden_dimension;
    case KEY_IMAGE_SIZE:
        return config_get_square_size(value) / shape->patch_size == shape->trained_grid_size;
    default:
        unreachable();
    }
}

static bool check_value_against_shape(ConfigSection section, const Json *value,
                                      KeyHandling handling, const VitShape *shape, Error *error) {
    if (agrees_with_shape(value, handling, shape)) {
        return true;
    }
    const char *reason = handling == KEY_HEAD_COUNT ? "alba implements only heads of 64"
                                                    : "it does not match the tensors";
    return config_refuse_value(section, value, reason, error);
}

static bool check_key(ConfigSection section, ModelFamily family, const Json *value,
                      const VitShape *shape, Error *error) {
    // A null stands for the key's default.
    if (json_is_null(value)) {
        return true;
    }
    const KeyRule *rule = config_find_rule(section, family, json_get_key(value));
    switch (rule->handling) {
    case KEY_APPLIED:
    case KEY_NO_EFFECT:
        return true;
    case KEY_REFUSED:
        return config_refuse_value(section, value, "alba does not implement this key", error);
    case KEY_ONE_OF:
        return check_allowed_value(section, value, rule->values, error);
    default:
        if (!shape) {
            return true;
        }
        return check_value_against_shape(section, value, rule->handling, shape, error);
    }
}

// `shape` may be nullptr, which skips the keys that are compared with it.
static bool check_keys(const ModelFiles *files, ModelFamily family, const VitShape *shape,
                       Error *error) {
    for (ConfigSection section = SECTION_CONFIG; section <= SECTION_PREPROCESSOR; section++) {
        const Json *object = config_get_section(files, section);
        if (object && !json_is_object(object)) {
            return error_set_invalid_input(error, "%s is not a JSON object",
                                           config_section_get_name(section));
        }
        JSON_EACH (value, object) {
            if (!check_key(section, family, value, shape, error)) {
                return false;
            }
        }
    }
    return true;
}

// `*architecture` is nullptr if the config names none.
static bool find_architecture(const ModelFiles *files, ModelFamily family,
                              const Architecture **architecture, Error *error) {
    *architecture = nullptr;
    const Json *value = config_get_value(files->config, "architecture");
    if (!value) {
        return true;
    }
    const char *tagged_name = json_get_string(files->config, "architecture");
    AUTO_FREE char *name = string_format("%.*s", (int)strcspn(tagged_name, "."), tagged_name);
    for (int index = 0; index < COUNT_OF(ARCHITECTURES); index++) {
        const Architecture *candidate = &ARCHITECTURES[index];
        if (candidate->family == family && name_matches_pattern(name, candidate->names)) {
            *architecture = candidate;
            return true;
        }
    }
    return config_refuse_value(
        SECTION_CONFIG, value,
        "alba implements only plain ResNet-18, -34 and -50, and plain ViT, as in DINO and DINOv2",
        error);
}

bool model_config_check_resnet(const ModelFiles *files, Error *error) {
    const Architecture *architecture;
    if (!find_architecture(files, FAMILY_RESNET, &architecture, error)) {
        return false;
    }
    return check_keys(files, FAMILY_RESNET, nullptr, error);
}

// The tensors do not give the head count. Where no config does, the model is assumed to be DINO or
// DINOv2, which have heads of 64 up to ViT-L.
static bool check_implied_head_count(const ModelFiles *files, const Architecture *architecture,
                                     int dimension, Error *error) {
    constexpr int VIT_LARGE_DIMENSION = 1024;
    if (config_get_value(config_get_section(files, SECTION_MODEL_ARGS), "num_heads")) {
        return true;
    }
    if (architecture && architecture->head_count * ATTENTION_HEAD_DIMENSION != dimension) {
        return config_refuse_value(SECTION_CONFIG, json_get(files->config, "architecture"),
                                   "its num_heads does not give heads of 64 at this embed_dim",
                                   error);
    }
    bool has_head_count = architecture || config_get_value(files->config, "num_attention_heads");
    if (!has_head_count && dimension > VIT_LARGE_DIMENSION) {
        return error_set_invalid_input(error, "only transformers with heads of %d are supported",
                                       ATTENTION_HEAD_DIMENSION);
    }
    return true;
}

// Any other img_size makes timm resize the positions twice, unless it is that of the tensors.
static bool check_image_size(const ModelFiles *files, const VitShape *shape, Error *error) {
    const Json *value = config_get_value(config_get_section(files, SECTION_MODEL_ARGS), "img_size");
    if (!value || config_get_fixed_image_size(files)) {
        return true;
    }
    return check_value_against_shape(SECTION_MODEL_ARGS, value, KEY_IMAGE_SIZE, shape, error);
}

bool model_config_read_transformer(const ModelFiles *files, VitShape *shape, Error *error) {
    // The keys are checked first, because they identify a variant better than its tensors do.
    const Architecture *architecture;
    if (!find_architecture(files, FAMILY_VIT, &architecture, error) ||
        !check_keys(files, FAMILY_VIT, nullptr, error)) {
        return false;
    }
    if (!vit_read_shape(&files->tensors, shape, error)) {
        return false;
    }
    if (!check_keys(files, FAMILY_VIT, shape, error) ||
        !check_implied_head_count(files, architecture, shape->dimension, error) ||
        !check_image_size(files, shape, error)) {
        return false;
    }
    return transformer_read_settings(files, shape, error);
}
