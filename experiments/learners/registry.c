#include "experiments/learners/registry.h"

// One line for each learner, in the order in which they are listed to the user.
#define FOR_EACH_LEARNER(ROW)                                                                      \
    ROW(RESNET18_LEARNER)                                                                          \
    ROW(RESNET34_LEARNER)                                                                          \
    ROW(RESNET50_LEARNER)                                                                          \
    ROW(LINEAR_LEARNER)                                                                            \
    ROW(SELF_TRAINING_LEARNER)                                                                     \
    ROW(CLUSTERS_LEARNER)

#define DECLARE_LEARNER(learner) extern const Learner learner;
#define LIST_LEARNER(learner) &(learner),

FOR_EACH_LEARNER(DECLARE_LEARNER)
const Learner *const LEARNERS[] = {FOR_EACH_LEARNER(LIST_LEARNER)};
const int LEARNER_COUNT = COUNT_OF(LEARNERS);

static const Learner *const DEFAULT_LEARNERS[] = {
    [LEARNER_DEFAULT_NETWORK] = &RESNET18_LEARNER,
    [LEARNER_DEFAULT_LINEAR_PROBE] = &LINEAR_LEARNER,
    [LEARNER_DEFAULT_SELF_TRAINING] = &SELF_TRAINING_LEARNER,
};

static const Option COMMON_OPTIONS[] = {
    {.name = "model", .type = OPTION_STRING, .help = "the learner"},
    {},
};

const Learner *learner_find(const Json *name, Error *error) {
    return OPTIONS_FIND_POINTER(LEARNERS, LEARNER_COUNT, name, "learner", error);
}

static void remove_image_dependent_defaults(const Learner *learner, const Json *user_options,
                                            Json *resolved) {
    for (const char *const *key = learner->image_dependent_keys; key && *key; key++) {
        if (!json_get(user_options, *key)) {
            json_remove(resolved, *key);
        }
    }
}

// `user_options` is an object whose "model" names `learner`.
static bool resolve_options(LearnerConfig *config, const Learner *learner, const Json *user_options,
                            bool defers_image_defaults, Error *error) {
    AUTO_FREE char *owner = string_format("the learner %s", learner->name);
    Json *resolved = options_resolve(OPTION_TABLES(COMMON_OPTIONS, learner->options), user_options,
                                     owner, error);
    if (!resolved) {
        return false;
    }
    if (defers_image_defaults) {
        remove_image_dependent_defaults(learner, user_options, resolved);
    }
    *config = (LearnerConfig){.learner = learner, .json = resolved};
    if (learner->options_bytes > 0) {
        config->options = memory_allocate_zeroed(1, learner->options_bytes);
        options_bind(learner->options, resolved, config->options);
    }
    return true;
}

bool learner_config_init(LearnerConfig *config, const Json *user_options,
                         LearnerDefault default_learner, bool is_file_backed, Error *error) {
    *config = (LearnerConfig){};
    const char *default_name = DEFAULT_LEARNERS[default_learner]->name;
    OWNED(Json) *expanded =
        options_expand(user_options, "model", default_name, "\"learner\"", error);
    if (!expanded) {
        return false;
    }
    const Learner *learner = learner_find(json_get(expanded, "model"), error);
    if (!learner) {
        return false;
    }
    return resolve_options(config, learner, expanded, is_file_backed, error);
}

bool learner_config_init_for_images(LearnerConfig *config, const LearnerConfig *base,
                                    const ImageSet *images, Error *error) {
    *config = (LearnerConfig){};
    const Learner *learner = base->learner;
    OWNED(Json) *options = json_copy(base->json);
    bool has_image_defaults = image_set_is_file_backed(images) && learner->add_image_defaults;
    if (has_image_defaults && !learner->add_image_defaults(options, images, error)) {
        return false;
    }
    return resolve_options(config, learner, options, false, error);
}

void learner_config_deinit(LearnerConfig *config) {
    free(config->options);
    json_destroy(config->json);
    *config = (LearnerConfig){};
}
