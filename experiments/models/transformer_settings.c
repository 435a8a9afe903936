#include "experiments/models/transformer_settings.h"

#include "experiments/models/config_section.h"
#include "nn/models/tensor_names.h"

// The spellings of both libraries, as patterns for name_matches_pattern.
static const char *const ACTIVATION_NAMES[] = {
    [VIT_ACTIVATION_GELU] = "gelu|gelu_python",
    [VIT_ACTIVATION_GELU_TANH] = "gelu_@(tanh|new|fast|accurate|pytorch_tanh|python_tanh)",
    [VIT_ACTIVATION_QUICK_GELU] = "quick_gelu",
    [VIT_ACTIVATION_SILU] = "silu|swish",
    [VIT_ACTIVATION_RELU] = "relu",
};

static const char *const POOLING_NAMES[] = {
    [VIT_POOLING_CLASS_TOKEN] = "token",
    [VIT_POOLING_MEAN] = "avg",
    [VIT_POOLING_MAX] = "max",
    [VIT_POOLING_MEAN_AND_MAX] = "avgmax",
};

typedef struct [[gnu::designated_init]] {
    ConfigSection section;
    const Json *value; // nullptr if neither section has the key
} Setting;

static Setting find_setting(const ModelFiles *files, const char *argument_key,
                            const char *top_level_key) {
    const Json *value =
        config_get_value(config_get_section(files, SECTION_MODEL_ARGS), argument_key);
    if (value) {
        return (Setting){.section = SECTION_MODEL_ARGS, .value = value};
    }
    return (Setting){.section = SECTION_CONFIG,
                     .value = config_get_value(files->config, top_level_key)};
}

// Returns 0 for an absent setting, and -1 for an unknown value.
static int find_name_index(Setting setting, const char *const *names, int name_count) {
    if (!setting.value) {
        return 0;
    }
    for (int index = 0; json_is_string(setting.value) && index < name_count; index++) {
        if (name_matches_pattern(json_as_string(setting.value), names[index])) {
            return index;
        }
    }
    return -1;
}

static bool read_activation(const ModelFiles *files, VitShape *shape, Error *error) {
    Setting setting = find_setting(files, "act_layer", "hidden_act");
    int index = find_name_index(setting, ACTIVATION_NAMES, COUNT_OF(ACTIVATION_NAMES));
    if (index < 0) {
        return config_refuse_value(
            setting.section, setting.value,
            "alba implements only GELU and its tanh and quick forms, SiLU and ReLU", error);
    }
    shape->activation = index;
    return true;
}

// Unless fc_norm says otherwise, timm normalizes after any pooling but the class token's.
static bool check_final_norm(const ModelFiles *files, Setting pooling, const VitShape *shape,
                             Error *error) {
    const Json *fc_norm =
        config_get_value(config_get_section(files, SECTION_MODEL_ARGS), "fc_norm");
    bool expects_fc_norm =
        fc_norm ? json_is_true(fc_norm) : shape->pooling != VIT_POOLING_CLASS_TOKEN;
    if (expects_fc_norm == shape->normalizes_after_pooling) {
        return true;
    }
    if (fc_norm) {
        return config_refuse_value(SECTION_MODEL_ARGS, fc_norm, "it does not match the tensors",
                                   error);
    }
    if (expects_fc_norm) {
        return config_refuse_value(pooling.section, pooling.value,
                                   "there is no tensor fc_norm.weight; to pool after the final "
                                   "norm, set \"fc_norm\" to false in model_args",
                                   error);
    }
    return error_set_invalid_input(error,
                                   "it has a tensor fc_norm.weight, so config.json must give "
                                   "\"global_pool\" or \"fc_norm\" in model_args");
}

static bool read_pooling(const ModelFiles *files, VitShape *shape, Error *error) {
    Setting setting = find_setting(files, "global_pool", "global_pool");
    int index = find_name_index(setting, POOLING_NAMES, COUNT_OF(POOLING_NAMES));
    if (index < 0) {
        return config_refuse_value(setting.section, setting.value,
                                   "alba implements only token, avg, max and avgmax", error);
    }
    shape->pooling = index;
    shape->pools_prefix_tokens =
        json_get_bool(config_get_section(files, SECTION_MODEL_ARGS), "pool_include_prefix");
    return check_final_norm(files, setting, shape, error);
}

static bool read_epsilon(const Json *config, VitShape *shape, Error *error) {
    const Json *value = config_get_value(config, "layer_norm_eps");
    if (!value) {
        return true;
    }
    double epsilon = json_as_double(value);
    if (!(epsilon >= 1e-30 && epsilon <= 1e30)) {
        return config_refuse_value(SECTION_CONFIG, value, "expected a positive number", error);
    }
    shape->custom_epsilon = (float)epsilon == VIT_DEFAULT_EPSILON ? 0 : (float)epsilon;
    return true;
}

bool transformer_read_settings(const ModelFiles *files, VitShape *shape, Error *error) {
    shape->antialiases_positions |=
        string_equals(json_get_string(files->config, "model_type"), "dinov2_with_registers");
    return read_activation(files, shape, error) && read_pooling(files, shape, error) &&
           read_epsilon(files->config, shape, error);
}
