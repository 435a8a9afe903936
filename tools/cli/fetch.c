#include "experiments/workflows/fetch.h"

#include <stdio.h>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag OPERANDS[] = {
    {.name = "NAME", .field = FLAG_FIELD(FetchRequest, names)},
    {},
};

static const Flag FLAGS[] = {
    {.name = "mirror",
     .value_name = "URL",
     .help = "download data sets from URL/<data set>/<file>, with the same checksums",
     .field = FLAG_FIELD(FetchRequest, mirror_url)},
    FLAG_DATA(FetchRequest),
    {},
};

static void print_resource(void *, const FetchedResource *resource) {
    printf("%s: %s\n", resource->name, resource->directory);
}

static bool execute_fetch(void *parsed_request, const GlobalOptions *options, Error *error) {
    FetchRequest *request = parsed_request;
    request->on_fetched = options->prints_json ? nullptr : print_resource;
    [[gnu::cleanup(fetch_result_deinit)]] FetchResult result = {};
    if (!workflow_fetch_resources(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = fetch_result_to_json(&result);
        output_print_json(json);
    }
    return true;
}

const Command FETCH_COMMAND = {
    .name = "fetch",
    .summary = "Download and verify a data set or a hub model",
    .example = "alba fetch cifar10 facebook/dinov2-small",
    .operands = OPERANDS,
    .flags = FLAGS,
    .request_bytes = sizeof(FetchRequest),
    .execute = execute_fetch,
};
