#include "experiments/workflows/query.h"

#include <stdio.h>

#include "tools/cli/commands.h"
#include "tools/cli/next_command.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag OPERANDS[] = {
    {.name = "DIR", .field = FLAG_FIELD(QueryRequest, image_directory)},
    {},
};

static const Flag FLAGS[] = {
    {.name = "budget",
     .value_name = "N",
     .help = "the number of images to select",
     .field = FLAG_FIELD(QueryRequest, budget),
     .min = 0,
     .max = INT_MAX,
     .is_required = true},
    {.name = "validation",
     .value_name = "N",
     .help = "also draw N random images, which measure accuracy and are never trained on",
     .field = FLAG_FIELD(QueryRequest, validation_count),
     .min = 0,
     .max = INT_MAX},
    {.name = "out",
     .value_name = "DIR",
     .help = "a new directory for this round",
     .field = FLAG_FIELD(QueryRequest, output_directory),
     .is_required = true},
    FLAG_LABELS(QueryRequest),
    FLAG_CLASSES(QueryRequest),
    FLAG_FILE_COLUMN(QueryRequest),
    FLAG_LABEL_COLUMN(QueryRequest),
    {.name = "strategy",
     .value_name = "S",
     .help = "the strategy; `alba list` shows them",
     .field = FLAG_FIELD(QueryRequest, strategy),
     .default_value = "auto"},
    FLAG_SET(QueryRequest, "an option of the strategy, or a key of learner or embedding, such as "
                           "embedding=simclr"),
    FLAG_SEED(QueryRequest),
    {},
};

static void print_result(const QueryRequest *request, const QueryResult *result) {
    const char *directory = request->output_directory;
    output_print_labeling_statistics(&result->statistics);
    output_print_learning_curve(&result->curve);
    printf("\nPicked %d", result->selected_count);
    if (result->validation_count > 0) {
        printf(", and %d at random for validation", result->validation_count);
    }
    puts(". Label them in one of these; the label ? skips an image.");
    printf("  %s/label.html in a browser\n", directory);
    printf("  %s/picks.csv in a spreadsheet\n", directory);
    printf("  %s/label-studio-tasks.json in Label Studio\n", directory);
    next_command_print(result->next_command, request->class_list, directory, PICKS_FILE_NAME);
}

static bool execute_query(void *parsed_request, const GlobalOptions *options, Error *error) {
    QueryRequest *request = parsed_request;
    request->format_next_command = next_command_format_after_query;
    [[gnu::cleanup(query_result_deinit)]] QueryResult result = {};
    if (!workflow_query_images(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = query_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(request, &result);
    }
    return true;
}

const Command QUERY_COMMAND = {
    .name = "query",
    .summary = "Select which of your own images to label next",
    .example = "alba query photos/ --budget 50 --labels round1/picks.csv --out round2",
    .operands = OPERANDS,
    .flags = FLAGS,
    .request_bytes = sizeof(QueryRequest),
    .execute = execute_query,
};
