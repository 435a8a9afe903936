// Downloads and verifies data sets and hub models.
#pragma once

#include "experiments/workflows/arguments.h"

typedef struct {
    const char *name; // borrowed from the request
    char *directory;
} FetchedResource;

typedef struct [[gnu::designated_init]] {
    StringArray names;          // of data sets and hub models
    const char *mirror_url;     // nullptr for the official source of each data set
    const char *data_directory; // nullptr for the default
    // Optional. Called as soon as each resource is complete, even if a later one then fails.
    void (*on_fetched)(void *user_data, const FetchedResource *resource);
    void *user_data;
} FetchRequest;

typedef struct {
    FetchedResource *resources; // in the order of the request
    int resource_count;
} FetchResult;

[[nodiscard]] bool workflow_fetch_resources(const FetchRequest *request, FetchResult *result,
                                            Error *error);
void fetch_result_deinit(FetchResult *result);
Json *fetch_result_to_json(const FetchResult *result);
