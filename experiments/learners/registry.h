// The list of learners, and the parsing of the "learner" setting.
#pragma once

#include "experiments/learners/learner.h"

extern const Learner *const LEARNERS[];
extern const int LEARNER_COUNT;

typedef enum {
    LEARNER_DEFAULT_NETWORK,       // of an experiment on a labeled data set
    LEARNER_DEFAULT_LINEAR_PROBE,  // on the user's arrays
    LEARNER_DEFAULT_SELF_TRAINING, // on the user's own images and labels
} LearnerDefault;

// `user_options` is a name, an object with a "model", or nullptr. With `is_file_backed`, the
// defaults that depend on the images are left out until learner_config_init_for_images.
[[nodiscard]] bool learner_config_init(LearnerConfig *config, const Json *user_options,
                                       LearnerDefault default_learner, bool is_file_backed,
                                       Error *error);
// Initializes `config` as a copy of `base` that has all defaults. A Trainer needs such a config.
[[nodiscard]] bool learner_config_init_for_images(LearnerConfig *config, const LearnerConfig *base,
                                                  const ImageSet *images, Error *error);
// Accepts {}.
void learner_config_deinit(LearnerConfig *config);

// `name` is a JSON string.
[[nodiscard]] const Learner *learner_find(const Json *name, Error *error);
