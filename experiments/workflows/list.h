// Lists the strategies, learners, embeddings, data sets and config objects, with their options, and
// the bundled configs.
#pragma once

#include "core/options/options.h"
#include "experiments/workflows/arguments.h"

typedef struct {
    const char *name;
    const char *summary;
    const Option *options; // may be nullptr
} CatalogEntry;

typedef struct {
    const char *key; // in JSON
    const char *heading;
    CatalogEntry *entries;
    int entry_count;
} CatalogSection;

typedef struct {
    CatalogSection *sections;
    int section_count;
    AllocationList allocations; // owns the strings that are not static
} Catalog;

Catalog workflow_list_components(StringArray config_search_paths);
void catalog_deinit(Catalog *catalog);
Json *catalog_to_json(const Catalog *catalog);
