// How alba handles each key of the config files of timm and transformers.
#pragma once

#include "experiments/models/config_section.h"

typedef enum {
    FAMILY_ANY,
    FAMILY_VIT,
    FAMILY_RESNET
} ModelFamily;

typedef enum {
    KEY_APPLIED,   // it is read and checked where it is used
    KEY_NO_EFFECT, // on the embedding
    KEY_REFUSED,
    KEY_ONE_OF, // refused unless its value is among `values`
    // These must agree with the transformer's tensors.
    KEY_DIMENSION,
    KEY_DEPTH,
    KEY_HEAD_COUNT,
    KEY_REGISTER_COUNT,
    KEY_PATCH_SIZE,
    KEY_MLP_RATIO,
    KEY_IMAGE_SIZE,
} KeyHandling;

typedef struct [[gnu::designated_init]] {
    ModelFamily family;
    const char *keys; // a pattern for name_matches_pattern
    KeyHandling handling;
    const char *values; // for KEY_ONE_OF: JSON values, separated by commas
} KeyRule;

// Every key has a rule.
const KeyRule *config_find_rule(ConfigSection section, ModelFamily family, const char *key);
