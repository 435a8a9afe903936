#include "experiments/workflows/fetch.h"

#include "core/base/context.h"
#include "core/options/options.h"
#include "data/datasets/registry.h"
#include "data/remote/fetch.h"
#include "data/remote/hub.h"

// Returns the directory that contains the resource.
static char *fetch_resource(const FetchRequest *request, const char *name, Error *error) {
    if (!context_check_not_canceled(error)) {
        return nullptr;
    }
    if (hub_is_name(name)) {
        return hub_fetch(name, error);
    }
    OWNED(Json) *name_json = json_create_string(name);
    const DatasetKind *kind =
        OPTIONS_FIND(DATASET_KINDS, DATASET_KIND_COUNT, name_json, "hub model or data set", error);
    const char *data_directory = arguments_get_data_directory(request->data_directory);
    if (!kind || !dataset_download(kind, request->mirror_url, data_directory, error)) {
        return nullptr;
    }
    return path_join(data_directory, kind->directory);
}

bool workflow_fetch_resources(const FetchRequest *request, FetchResult *result, Error *error) {
    *result = (FetchResult){.resources = NEW(FetchedResource, request->names.item_count)};
    for (int i = 0; i < request->names.item_count; i++) {
        const char *name = request->names.items[i];
        char *directory = fetch_resource(request, name, error);
        if (!directory) {
            fetch_result_deinit(result);
            return false;
        }
        result->resources[i] = (FetchedResource){.name = name, .directory = directory};
        result->resource_count++;
        if (request->on_fetched) {
            request->on_fetched(request->user_data, &result->resources[i]);
        }
    }
    return true;
}

void fetch_result_deinit(FetchResult *result) {
    for (int i = 0; i < result->resource_count; i++) {
        free(result->resources[i].directory);
    }
    free(result->resources);
    *result = (FetchResult){};
}

Json *fetch_result_to_json(const FetchResult *result) {
    Json *json = json_create_object();
    for (int i = 0; i < result->resource_count; i++) {
        const FetchedResource *resource = &result->resources[i];
        json_set(json, resource->name, json_create_string(resource->directory));
    }
    return json;
}
