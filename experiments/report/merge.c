#include "experiments/report/merge.h"

#include <math.h>

#include "core/base/hash_map.h"
#include "experiments/config/grid.h"

// Some objects of options, one for each source. Only objects with equal values of `name_key` are
// compared, so that two learners differ in their "model", and not in each of their options.
typedef struct {
    const Json **objects; // an item may be nullptr
    int object_count;
    const char *name_key; // nullptr compares all objects
} OptionObjects;

static bool values_are_equal(const Json *left, const Json *right) {
    return left == right || json_equals(left, right);
}

static void add_differing_keys(Json *keys, const Json *object, const Json *other) {
    JSON_EACH (member, object) {
        if (!values_are_equal(member, json_get(other, json_get_key(member)))) {
            json_set(keys, json_get_key(member), json_create_null());
        }
    }
}

static const Json *get_name(OptionObjects list, const Json *object) {
    return list.name_key ? json_get(object, list.name_key) : nullptr;
}

// Returns an object that has each key in which two objects differ.
static Json *find_differing_keys(OptionObjects list) {
    Json *keys = json_create_object();
    AUTO_FREE const Json **first_objects = NEW(const Json *, list.object_count); // of each name
    int name_count = 0;
    for (int index = 0; index < list.object_count; index++) {
        const Json *object = list.objects[index];
        if (!object) {
            continue;
        }
        first_objects[name_count] = object;
        int name_index = 0;
        while (
            !values_are_equal(get_name(list, first_objects[name_index]), get_name(list, object))) {
            name_index++;
        }
        name_count += name_index == name_count;
        if (name_index > 0 && list.name_key) {
            json_set(keys, list.name_key, json_create_null());
        }
        add_differing_keys(keys, first_objects[name_index], object);
        add_differing_keys(keys, object, first_objects[name_index]);
    }
    return keys;
}

static void copy_values(Json *values, const char *prefix, const Json *keys, const Json *object) {
    JSON_EACH (key, keys) {
        AUTO_FREE char *path = string_format("%s%s", prefix, json_get_key(key));
        json_set_if_present(values, path, json_copy(json_get(object, json_get_key(key))));
    }
}

static Json *copy_dataset_options(const ResultSource *source, const char *key) {
    const Json *datasets = json_get(source->point->config, key);
    return json_copy(config_find_labeled_item(datasets, source->dataset_label));
}

// A list of embeddings becomes one object, whose "method" is the list of their labels.
static Json *copy_embedding_options(const ResultSource *source, const char *key) {
    const Json *embeddings = json_get(source->point->config, key);
    if (json_get_length(embeddings) == 1) {
        return json_copy(json_get_first(embeddings));
    }
    Json *options = json_create_object();
    Json *labels = json_add_array(options, "method");
    JSON_EACH (embedding, embeddings) {
        json_append(labels, json_copy(json_get(embedding, "label")));
        AUTO_FREE char *prefix = string_format("%s.", json_get_string(embedding, "label"));
        copy_values(options, prefix, embedding, embedding);
    }
    return options;
}

static Json *copy_object_options(const ResultSource *source, const char *key) {
    return json_copy(json_get(source->point->config, key));
}

static Json *copy_top_level_options(const ResultSource *source, const char *) {
    static const char *const EXCLUDED_KEYS[] = {
        "dataset", "learner", "embedding", "clustering", "strategies", "budgets",
        "seeds",   "title",   "gallery",   "published",  "baseline",
    };
    Json *options = json_copy(source->point->config);
    for (int index = 0; index < COUNT_OF(EXCLUDED_KEYS); index++) {
        json_remove(options, EXCLUDED_KEYS[index]);
    }
    return options;
}

typedef struct [[gnu::designated_init]] {
    const char *key; // "" for the top level
    const char *name_key;
    Json *(*copy_options)(const ResultSource *source, const char *key);
} ConfigSection;

static const ConfigSection CONFIG_SECTIONS[] = {
    {.key = "dataset", .name_key = "label", .copy_options = copy_dataset_options},
    {.key = "learner", .name_key = "model", .copy_options = copy_object_options},
    {.key = "embedding", .name_key = "method", .copy_options = copy_embedding_options},
    {.key = "clustering", .copy_options = copy_object_options},
    {.key = "", .copy_options = copy_top_level_options},
};

static void add_section_values(ResultSources *sources, const ConfigSection *section) {
    OWNED(Json) *owner = json_create_array();
    AUTO_FREE const Json **objects = NEW(const Json *, sources->item_count);
    for (int index = 0; index < sources->item_count; index++) {
        Json *options = section->copy_options(&sources->items[index], section->key);
        json_append(owner, options);
        objects[index] = options;
    }
    OWNED(Json) *keys = find_differing_keys((OptionObjects){
        .objects = objects,
        .object_count = sources->item_count,
        .name_key = section->name_key,
    });
    json_remove(keys, "label");
    AUTO_FREE char *prefix = string_format("%s%s", section->key, *section->key ? "." : "");
    for (int index = 0; index < sources->item_count; index++) {
        copy_values(sources->items[index].values, prefix, keys, objects[index]);
    }
}

static Json *find_differing_strategy_keys(const ResultSources *sources, const char *label) {
    AUTO_FREE const Json **objects = NEW(const Json *, sources->item_count);
    for (int index = 0; index < sources->item_count; index++) {
        const Json *strategies = json_get(sources->items[index].point->config, "strategies");
        objects[index] = config_find_labeled_item(strategies, label);
    }
    return find_differing_keys((OptionObjects){
        .objects = objects,
        .object_count = sources->item_count,
        .name_key = "name",
    });
}

// `keys_by_label` caches the results of find_differing_strategy_keys.
static void extend_strategy_label(ResultSources *sources, ResultEntry *entry, Json *keys_by_label) {
    const char *label = json_get_string(entry->strategy, "label");
    if (!json_get(keys_by_label, label)) {
        json_set(keys_by_label, label, find_differing_strategy_keys(sources, label));
    }
    OWNED(Json) *values = json_create_object();
    copy_values(values, "", json_get(keys_by_label, label), entry->strategy);
    if (!json_get_first(values)) {
        return;
    }
    AUTO_FREE char *extended_label = grid_format_label(label, values);
    const char *embedding_suffix = entry->task.strategy_label + strlen(label);
    entry->task.strategy_label = allocation_list_add(
        &sources->allocations, string_format("%s%s", extended_label, embedding_suffix));
}

static bool records_conflict(const TaskRecord *left, const TaskRecord *right) {
    for (int index = 0; left && right && index < left->round_count; index++) {
        if (islessgreater(left->rounds[index].score.accuracy,
                          right->rounds[index].score.accuracy)) {
            return true;
        }
    }
    return false;
}

// Whether two tasks would give the same rows of results.csv other values, as after a change of the
// images, the algorithm's version or the CPU, or give one budget two round counts.
static bool has_conflict(const ResultSources *sources, int entry_count) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    HashMap round_counts = hash_map_create(entry_count, &allocations);
    HashMap entry_indices = hash_map_create(entry_count, &allocations);
    const ResultEntry **entries =
        ALLOCATION_LIST_NEW(&allocations, const ResultEntry *, entry_count);
    int visited_count = 0;
    for (int source_index = 0; source_index < sources->item_count; source_index++) {
        const ResultSource *source = &sources->items[source_index];
        Hash group_key = result_source_get_group_key(source);
        for (int index = 0; index < source->entry_count; index++) {
            const ResultEntry *entry = &source->entries[index];
            const ExperimentTask *task = &entry->task;
            Hash key = hash_number(hash_number(group_key, task->initial_count), task->query_count);
            if (*hash_map_add(&round_counts, key, task->round_count) != task->round_count) {
                return true;
            }
            key = hash_number(hash_string(key, task->strategy_label), task->seed);
            entries[visited_count] = entry;
            int *first_index = hash_map_add(&entry_indices, key, visited_count);
            const ResultEntry *first = entries[*first_index];
            if (!hash_equals(first->task.key, task->key) ||
                records_conflict(first->record, entry->record)) {
                return true;
            }
            if (!first->record) {
                *first_index = visited_count;
            }
            visited_count++;
        }
    }
    return false;
}

void merge_name_differences(ResultSources *sources) {
    OWNED(Json) *keys_by_label = json_create_object();
    int entry_count = 0;
    for (int source_index = 0; source_index < sources->item_count; source_index++) {
        ResultSource *source = &sources->items[source_index];
        json_destroy(source->values);
        source->values = json_create_object();
        for (int index = 0; index < source->entry_count; index++) {
            extend_strategy_label(sources, &source->entries[index], keys_by_label);
        }
        entry_count += source->entry_count;
    }
    for (int index = 0; index < COUNT_OF(CONFIG_SECTIONS); index++) {
        add_section_values(sources, &CONFIG_SECTIONS[index]);
    }
    if (!has_conflict(sources, entry_count)) {
        return;
    }
    for (int index = 0; index < sources->item_count; index++) {
        ResultSource *source = &sources->items[index];
        AUTO_FREE char *name = grid_format_label(source->run->directory, source->point->values);
        json_add_string(source->values, "run", name);
    }
}
