#include "experiments/config/dataset_config.h"

#include "data/datasets/registry.h"

const Option DATASET_OPTIONS[] = {
    {.name = "name", .type = OPTION_STRING, .help = "a built-in data set"},
    {.name = "path",
     .type = OPTION_STRING,
     .help = "an image directory, in place of a name",
     .field = OPTION_FIELD(DatasetConfig, path)},
    {.name = "label",
     .type = OPTION_STRING,
     .help = "its name in the results",
     .field = OPTION_FIELD(DatasetConfig, label)},
    {.name = "pool",
     .type = OPTION_CHOICE,
     .default_value = "\"train\"",
     .help = "the splits whose images may be queried",
     .choices = "train|train+test",
     .field = OPTION_FIELD(DatasetConfig, pool_splits)},
    {.name = "class_counts",
     .type = OPTION_NESTED,
     .help = "the number of images to draw of each class, for each seed"},
    {.name = "size",
     .type = OPTION_INT,
     .help = "the number of images to draw as the pool, for each seed",
     .min = 1,
     .max = DATASET_MAX_IMAGE_COUNT,
     .field = OPTION_FIELD(DatasetConfig, pool_size)},
    {.name = "test_size",
     .type = OPTION_INT,
     .help = "the number of test images, which are the same for all seeds",
     .min = 1,
     .max = DATASET_MAX_IMAGE_COUNT,
     .field = OPTION_FIELD(DatasetConfig, test_size)},
    {.name = "test_share",
     .type = OPTION_DOUBLE,
     .default_value = "0.2",
     .help = "the fraction of each class to hold out, if a directory has no val/ or test/",
     .min = 0,
     .max = 0.9,
     .field = OPTION_FIELD(DatasetConfig, test_fraction)},
    {},
};

static constexpr char OWNER[] = "\"dataset\"";

static Json *resolve_options(const Json *user_options, Error *error) {
    OWNED(Json) *object = json_is_object(user_options)
                              ? json_copy(user_options)
                              : options_expand(user_options, "name", nullptr, OWNER, error);
    if (!object) {
        return nullptr;
    }
    return options_resolve(OPTION_TABLES(DATASET_OPTIONS), object, OWNER, error);
}

// A "name" that is no built-in data set, and looks like a path or is a directory, becomes "path".
static const DatasetKind *resolve_kind(Json *options, Error *error) {
    const Json *name = json_get(options, "name");
    bool has_path = json_get(options, "path") != nullptr;
    if ((name != nullptr) == has_path) {
        json_set_error(error, name, "\"dataset\" needs either a \"name\" or a \"path\"");
        return nullptr;
    }
    if (has_path) {
        return &DIRECTORY_KIND;
    }
    const char *text = json_as_string(name);
    if (!dataset_find_kind(text) && (strchr(text, '/') || file_is_directory(text))) {
        json_set(options, "path", json_detach(options, "name"));
        return &DIRECTORY_KIND;
    }
    return OPTIONS_FIND(DATASET_KINDS, DATASET_KIND_COUNT, name, "data set", error);
}

static void add_default_label(Json *options, const DatasetKind *kind) {
    if (json_get(options, "label")) {
        return;
    }
    AUTO_FREE char *label = kind->is_user_directory
                                ? path_get_real_name(json_get_string(options, "path"))
                                : string_copy(kind->name);
    json_add_string(options, "label", label);
}

static bool check_class_counts(const Json *class_counts, Error *error) {
    bool is_valid = json_is_array(class_counts);
    JSON_EACH (count, class_counts) {
        is_valid &= json_is_integer_in_range(count, 0, DATASET_MAX_IMAGE_COUNT);
    }
    if (!is_valid) {
        return error_set_at_json(
            error, class_counts,
            "\"class_counts\" must be a list of whole numbers, one for each class");
    }
    return true;
}

bool dataset_config_init(DatasetConfig *config, const Json *user_options, Error *error) {
    *config = (DatasetConfig){};
    OWNED(Json) *options = resolve_options(user_options, error);
    if (!options) {
        return false;
    }
    const DatasetKind *kind = resolve_kind(options, error);
    if (!kind) {
        return false;
    }
    add_default_label(options, kind);
    const Json *class_counts = json_get(options, "class_counts");
    if (class_counts) {
        if (!check_class_counts(class_counts, error)) {
            return false;
        }
        config->class_counts = json_to_ints(class_counts);
        config->class_count = json_get_length(class_counts);
    }
    config->kind = kind;
    config->json = TAKE(options);
    options_bind(DATASET_OPTIONS, config->json, config);
    return true;
}

void dataset_config_deinit(DatasetConfig *config) {
    free(config->class_counts);
    json_destroy(config->json);
    *config = (DatasetConfig){};
}

Hash dataset_config_extend_key(const DatasetConfig *config, Hash key) {
    OWNED(Json) *options = json_copy(config->json);
    json_remove(options, "label");
    json_remove(options, "path");
    return hash_json(key, options);
}

bool dataset_json_is_file_backed(const Json *json) {
    const DatasetKind *kind =
        json_get(json, "path") ? &DIRECTORY_KIND : dataset_find_kind(json_get_string(json, "name"));
    return kind && kind->is_file_backed;
}

Dataset *dataset_config_open_dataset(const DatasetConfig *config, const char *data_directory,
                                     Error *error) {
    if (config->path) {
        return dataset_open_directory(config->path, LAYOUT_CLASSES, error);
    }
    return dataset_open(config->kind, data_directory, error);
}

static SubsetRule get_subset_rule(const DatasetConfig *config) {
    return (SubsetRule){
        .pool_includes_test = config->pool_splits == POOL_SPLITS_TRAIN_AND_TEST,
        .class_counts = config->class_counts,
        .pool_size = config->pool_size,
        .test_size = config->test_size,
        .test_fraction = config->test_fraction,
    };
}

Subset dataset_config_split_images(const DatasetConfig *config, const Dataset *dataset) {
    SubsetRule rule = get_subset_rule(config);
    rule.class_counts = nullptr; // nothing is drawn, and its length is not validated yet
    Subset split = subset_split_dataset(dataset, &rule);
    // Test images that may be queried are still excluded from pretraining. Their ids come last.
    while (split.pool_count > 0 &&
           split.pool_ids[split.pool_count - 1] >= dataset->images.train_count) {
        split.pool_count--;
    }
    return split;
}

bool dataset_config_draw_subset(const DatasetConfig *config, const Dataset *dataset, uint64_t seed,
                                Subset *subset, Error *error) {
    if (config->class_counts && config->class_count != dataset->class_count) {
        return error_set_at_json(error, json_get(config->json, "class_counts"),
                                 "\"class_counts\" has %d numbers, and %s has %d classes",
                                 config->class_count, config->label, dataset->class_count);
    }
    SubsetRule rule = get_subset_rule(config);
    return subset_draw(dataset, &rule, seed, subset, error);
}
