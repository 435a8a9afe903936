// Access to the sections of the config files of timm and transformers.
#pragma once

#include "data/remote/model_files.h"

typedef enum {
    SECTION_CONFIG,
    SECTION_MODEL_ARGS,
    SECTION_PRETRAINED_CFG,
    SECTION_PREPROCESSOR,
} ConfigSection;

// For messages.
const char *config_section_get_name(ConfigSection section);

// nullptr if the model has no such section, or its own library would not read it.
const Json *config_get_section(const ModelFiles *files, ConfigSection section);
// nullptr for a key that is absent or null.
const Json *config_get_value(const Json *object, const char *key);
// Reads n, [n, n] or {"height": n, "width": n}; anything else gives 0.
int config_get_square_size(const Json *value);
// model_args' img_size if it overrides input_size, as it does for a model of fixed input size.
const Json *config_get_fixed_image_size(const ModelFiles *files);

// Sets an error that names the key of `value` and its content, and returns false.
[[nodiscard]] bool config_refuse_value(ConfigSection section, const Json *value, const char *reason,
                                       Error *error);
