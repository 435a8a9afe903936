#include "experiments/workflows/list.h"

#include "al/strategies/registry.h"
#include "data/datasets/registry.h"
#include "experiments/config/config_path.h"
#include "experiments/config/dataset_config.h"
#include "experiments/config/experiment_config.h"
#include "experiments/config/published.h"
#include "experiments/embeddings/clustering.h"
#include "experiments/embeddings/registry.h"
#include "experiments/learners/registry.h"

// The result is valid until the next call.
static CatalogSection *append_section(Catalog *catalog, const char *key, const char *heading) {
    GROW_ARRAY(catalog->sections, catalog->section_count);
    CatalogSection *section = &catalog->sections[catalog->section_count];
    catalog->section_count++;
    *section = (CatalogSection){.key = key, .heading = heading};
    return section;
}

static void append_entry(CatalogSection *section, const char *name, const char *summary,
                         const Option *options) {
    GROW_ARRAY(section->entries, section->entry_count);
    section->entries[section->entry_count] =
        (CatalogEntry){.name = name, .summary = summary, .options = options};
    section->entry_count++;
}

static void append_bundled_configs(Catalog *catalog, StringArray search_paths) {
    CatalogSection *section = append_section(catalog, "configs", "Bundled configs");
    int name_count;
    const char **names = config_list_names(search_paths.items, search_paths.item_count, &name_count,
                                           &catalog->allocations);
    for (int i = 0; i < name_count; i++) {
        AUTO_FREE char *path =
            config_find_path(names[i], search_paths.items, search_paths.item_count);
        // A config that cannot be read is listed without a title; running it gives the reason.
        Error ignored_error;
        OWNED(Json) *config = json_read(path, &ignored_error);
        char *title = string_copy(json_get_string(config, "title"));
        append_entry(section, names[i], allocation_list_add(&catalog->allocations, title), nullptr);
    }
}

Catalog workflow_list_components(StringArray config_search_paths) {
    Catalog catalog = {};
    CatalogSection *section = append_section(&catalog, "strategies", "Strategies");
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        append_entry(section, STRATEGIES[i]->name, STRATEGIES[i]->summary, STRATEGIES[i]->options);
    }

    section = append_section(&catalog, "learners", "Learners (learner.model)");
    for (int i = 0; i < LEARNER_COUNT; i++) {
        append_entry(section, LEARNERS[i]->name, LEARNERS[i]->summary, LEARNERS[i]->options);
    }

    section = append_section(&catalog, "embeddings", "Embeddings (embedding.method)");
    for (int i = 0; i < embedding_get_method_count(); i++) {
        EmbeddingMethod method = embedding_get_method(i);
        append_entry(section, method.name, method.summary, method.options);
    }

    section = append_section(&catalog, "datasets", "Data sets");
    for (int i = 0; i < DATASET_KIND_COUNT; i++) {
        append_entry(section, DATASET_KINDS[i].name, DATASET_KINDS[i].summary, nullptr);
    }

    section = append_section(&catalog, "config", "Config keys");
    append_entry(section, "config", "the top level", CONFIG_OPTIONS);
    append_entry(section, "dataset", "as an object", DATASET_OPTIONS);
    append_entry(section, "budget", "each of the budgets", QUERY_BUDGET_OPTIONS);
    append_entry(section, "removal budget", "the same in a removal study", REMOVAL_BUDGET_OPTIONS);
    append_entry(section, "clustering", "for the SCBS strategies", CLUSTERING_OPTIONS);
    append_entry(section, "published", "a paper's figures", PUBLISHED_OPTIONS);
    append_bundled_configs(&catalog, config_search_paths);
    return catalog;
}

void catalog_deinit(Catalog *catalog) {
    for (int i = 0; i < catalog->section_count; i++) {
        free(catalog->sections[i].entries);
    }
    free(catalog->sections);
    allocation_list_deinit(&catalog->allocations);
    *catalog = (Catalog){};
}

static Json *section_to_json(const CatalogSection *section) {
    Json *json = json_create_object();
    for (int i = 0; i < section->entry_count; i++) {
        const CatalogEntry *entry = &section->entries[i];
        Json *entry_json = json_add_object(json, entry->name);
        json_add_string(entry_json, "summary", entry->summary);
        json_set(entry_json, "options", options_describe(entry->options));
    }
    return json;
}

Json *catalog_to_json(const Catalog *catalog) {
    Json *json = json_create_object();
    for (int i = 0; i < catalog->section_count; i++) {
        json_set(json, catalog->sections[i].key, section_to_json(&catalog->sections[i]));
    }
    return json;
}
