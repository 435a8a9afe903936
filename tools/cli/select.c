#include "experiments/workflows/select.h"

#include <stdio.h>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag FLAGS[] = {
    {.name = "strategy",
     .value_name = "S",
     .help = "the strategy; `alba list` shows them",
     .field = FLAG_FIELD(SelectRequest, strategy),
     .is_required = true},
    {.name = "budget",
     .value_name = "N",
     .help = "the number of rows to select",
     .field = FLAG_FIELD(SelectRequest, budget),
     .min = 0,
     .max = INT_MAX,
     .is_required = true},
    {.name = "embeddings",
     .value_name = "E.npy",
     .help = "n x d",
     .field = FLAG_FIELD(SelectRequest, paths.embeddings_path)},
    {.name = "probs",
     .value_name = "P.npy",
     .help = "n x classes, or passes x n x classes (default: from softmax regression)",
     .field = FLAG_FIELD(SelectRequest, paths.probabilities_path)},
    {.name = "labels",
     .value_name = "Y.npy",
     .help = "n integers, -1 for unlabelled (default: none is labelled)",
     .field = FLAG_FIELD(SelectRequest, paths.labels_path)},
    {.name = "classes",
     .value_name = "K",
     .help = "the number of classes (default: from --probs or --labels)",
     .field = FLAG_FIELD(SelectRequest, class_count),
     .min = 1,
     .max = INT_MAX},
    FLAG_SET(SelectRequest, "an option of the strategy, such as delta=0.6"),
    FLAG_SEED(SelectRequest),
    {},
};

static void print_rows(const Selection *selection) {
    for (int i = 0; i < selection->index_count; i++) {
        printf("%d\n", selection->indices[i]);
    }
}

static bool execute_select(void *request, const GlobalOptions *options, Error *error) {
    OWNED(Selection) *selection = workflow_select_rows(request, error);
    if (!selection) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = selection_to_json(selection);
        output_print_json(json);
    } else {
        print_rows(selection);
    }
    return true;
}

const Command SELECT_COMMAND = {
    .name = "select",
    .summary = "Select rows to label, from your own embeddings or probabilities",
    .example = "alba select --strategy typiclust --budget 100 --embeddings E.npy",
    .operands = NO_FLAGS,
    .flags = FLAGS,
    .request_bytes = sizeof(SelectRequest),
    .execute = execute_select,
};
