#include "experiments/models/config_section.h"

const char *config_section_get_name(ConfigSection section) {
    static const char *const NAMES[] = {
        [SECTION_CONFIG] = MODEL_CONFIG_FILE,
        [SECTION_MODEL_ARGS] = "model_args of config.json",
        [SECTION_PRETRAINED_CFG] = "pretrained_cfg of config.json",
        [SECTION_PREPROCESSOR] = MODEL_PREPROCESSOR_FILE,
    };
    return NAMES[section];
}

const Json *config_get_value(const Json *object, const char *key) {
    const Json *value = json_get(object, key);
    return json_is_null(value) ? nullptr : value;
}

const Json *config_get_section(const ModelFiles *files, ConfigSection section) {
    const Json *pretrained_cfg = config_get_value(files->config, "pretrained_cfg");
    switch (section) {
    case SECTION_CONFIG:
        return files->config;
    case SECTION_MODEL_ARGS:
        return config_get_value(files->config, "model_args");
    case SECTION_PRETRAINED_CFG:
        // timm's older files have these keys at the top level.
        if (!pretrained_cfg && config_get_value(files->config, "architecture") &&
            config_get_value(files->config, "input_size")) {
            return files->config;
        }
        return pretrained_cfg;
    case SECTION_PREPROCESSOR:
        // A timm model is preprocessed by its pretrained_cfg, in transformers too.
        return config_get_section(files, SECTION_PRETRAINED_CFG) ? nullptr : files->preprocessor;
    }
    unreachable();
}

int config_get_square_size(const Json *value) {
    const Json *height = value;
    const Json *width = value;
    if (json_get_length(value) == 2) {
        height = json_is_array(value) ? json_get_item(value, 0) : json_get(value, "height");
        width = json_is_array(value) ? json_get_item(value, 1) : json_get(value, "width");
    }
    bool is_square = json_is_integer_in_range(height, 1, INT32_MAX) && json_equals(height, width);
    return is_square ? (int)json_as_double(height) : 0;
}

const Json *config_get_fixed_image_size(const ModelFiles *files) {
    const Json *model_args = config_get_section(files, SECTION_MODEL_ARGS);
    bool is_fixed =
        json_get_bool(config_get_section(files, SECTION_PRETRAINED_CFG), "fixed_input_size") &&
        !json_get_bool(model_args, "dynamic_img_size") &&
        !json_is_false(json_get(model_args, "strict_img_size"));
    return is_fixed ? config_get_value(model_args, "img_size") : nullptr;
}

bool config_refuse_value(ConfigSection section, const Json *value, const char *reason,
                         Error *error) {
    AUTO_FREE char *text = json_format(value);
    return error_set_invalid_input(error, "\"%s\": %.200s in %s is not supported: %s",
                                   json_get_key(value), text, config_section_get_name(section),
                                   reason);
}
