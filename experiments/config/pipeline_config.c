#include "experiments/config/pipeline_config.h"

#include "experiments/config/config_list.h"
#include "experiments/embeddings/registry.h"
#include "experiments/learners/registry.h"

static const Option PIPELINE_OPTIONS[] = {
    {.name = "dataset", .type = OPTION_NESTED},
    {.name = "learner", .type = OPTION_NESTED},
    {.name = "embedding", .type = OPTION_NESTED},
    {.name = "clustering", .type = OPTION_NESTED},
    PIPELINE_PRECISION_OPTION,
    PIPELINE_BACKEND_OPTION,
    {},
};

static bool parse_datasets(PipelineConfig *config, const Json *options, bool allows_array,
                           Error *error) {
    [[gnu::cleanup(config_list_deinit)]] ConfigList list = {};
    if (!config_list_init(&list, options, "dataset", allows_array, error)) {
        return false;
    }
    config->datasets = NEW(DatasetConfig, list.item_count);
    config->dataset_count = list.item_count;
    for (int index = 0; index < list.item_count; index++) {
        DatasetConfig *dataset = &config->datasets[index];
        if (!dataset_config_init(dataset, list.items[index], error)) {
            return false;
        }
        if (dataset->kind->is_file_backed != config->datasets[0].kind->is_file_backed) {
            return error_set_invalid_input(error,
                                           "\"dataset\" mixes photographs with small images, which "
                                           "need other settings; use two configs");
        }
        config_list_set_identity(&list, index, "\"%s\"", dataset->label);
    }
    return config_list_check_distinct(&list, DUPLICATE_LABEL_HINT, error);
}

static bool parse_embeddings(PipelineConfig *config, const Json *options, bool allows_array,
                             Error *error) {
    [[gnu::cleanup(config_list_deinit)]] ConfigList list = {};
    if (!config_list_init(&list, options, "embedding", allows_array, error)) {
        return false;
    }
    config->embeddings = NEW(EmbeddingConfig, list.item_count);
    for (int index = 0; index < list.item_count; index++) {
        EmbeddingConfig *embedding = &config->embeddings[index];
        if (!embedding_config_init(embedding, list.items[index], config->datasets[0].kind, error)) {
            return false;
        }
        config->embedding_count++;
        config_list_set_identity(&list, index, "\"%s\"", embedding->label);
    }
    return config_list_check_distinct(&list, DUPLICATE_LABEL_HINT, error);
}

static bool check_dataset_for_own_labels(const DatasetConfig *dataset, const Json *user_options,
                                         Error *error) {
    static const char *const SUBSET_KEYS[] = {"test_share", "size", "class_counts", "test_size"};
    for (int index = 0; index < COUNT_OF(SUBSET_KEYS); index++) {
        if (json_get(user_options, SUBSET_KEYS[index])) {
            return error_set_invalid_input(
                error, "with your own labels the whole directory is used; leave out dataset.%s",
                SUBSET_KEYS[index]);
        }
    }
    if (!dataset->path) {
        return error_set_invalid_input(error,
                                       "your own labels need a directory of images, and \"%s\" is "
                                       "a built-in data set; write ./%s for a directory",
                                       dataset->kind->name, dataset->kind->name);
    }
    return true;
}

static bool adapt_dataset_to_command(DatasetConfig *dataset, const Json *user_options,
                                     PipelineUse use, Error *error) {
    // A command uses all images of a directory unless the user holds some out.
    if (!json_get(user_options, "test_share")) {
        dataset->test_fraction = 0;
        json_set(dataset->json, "test_share", json_create_number(0));
    }
    if (use == PIPELINE_USE_OWN_LABELS) {
        return check_dataset_for_own_labels(dataset, user_options, error);
    }
    return true;
}

static PipelineConfig *parse_options(const Json *options, PipelineUse use, Error *error) {
    OWNED(PipelineConfig) *config = NEW(PipelineConfig, 1);
    options_bind(PIPELINE_OPTIONS, options, config);
    if (!backend_check_precision(config->backend, config->precision, error)) {
        return nullptr;
    }
    bool is_experiment = use == PIPELINE_USE_EXPERIMENT;
    if (!parse_datasets(config, options, is_experiment, error)) {
        return nullptr;
    }
    DatasetConfig *first_dataset = &config->datasets[0];
    if (!is_experiment &&
        !adapt_dataset_to_command(first_dataset, json_get(options, "dataset"), use, error)) {
        return nullptr;
    }
    LearnerDefault default_learner =
        use == PIPELINE_USE_OWN_LABELS ? LEARNER_DEFAULT_SELF_TRAINING : LEARNER_DEFAULT_NETWORK;
    if (!learner_config_init(&config->learner, json_get(options, "learner"), default_learner,
                             first_dataset->kind->is_file_backed, error)) {
        return nullptr;
    }
    if (!parse_embeddings(config, options, is_experiment, error)) {
        return nullptr;
    }
    if (!clustering_config_init(&config->clustering, json_get(options, "clustering"), error)) {
        return nullptr;
    }
    return TAKE(config);
}

PipelineConfig *pipeline_config_create(const Json *user_options, PipelineUse use, Error *error) {
    if (use == PIPELINE_USE_EXPERIMENT) {
        return parse_options(user_options, use, error);
    }
    OWNED(Json) *options = options_resolve(OPTION_TABLES(PIPELINE_OPTIONS), user_options,
                                           PARAMETER_NAME("set"), error);
    return options ? parse_options(options, use, error) : nullptr;
}

void pipeline_config_destroy(PipelineConfig *config) {
    if (!config) {
        return;
    }
    for (int index = 0; index < config->dataset_count; index++) {
        dataset_config_deinit(&config->datasets[index]);
    }
    for (int index = 0; index < config->embedding_count; index++) {
        embedding_config_deinit(&config->embeddings[index]);
    }
    learner_config_deinit(&config->learner);
    clustering_config_deinit(&config->clustering);
    free(config->datasets);
    free(config->embeddings);
    free(config);
}

void pipeline_config_set_json_keys(const PipelineConfig *config, Json *object) {
    Json *datasets = json_create_array();
    for (int index = 0; index < config->dataset_count; index++) {
        json_append(datasets, json_copy(config->datasets[index].json));
    }
    Json *embeddings = json_create_array();
    for (int index = 0; index < config->embedding_count; index++) {
        Json *embedding = json_copy(config->embeddings[index].json);
        json_set(embedding, "label", json_create_string(config->embeddings[index].label));
        json_append(embeddings, embedding);
    }
    // A key that `object` lacks is appended, so this order is that of config.json.
    json_set(object, "dataset", datasets);
    json_set(object, "embedding", embeddings);
    json_set(object, "learner", json_copy(config->learner.json));
    json_set(object, "clustering", json_copy(config->clustering.json));
}
