#include "experiments/workflows/embed.h"

#include <stdio.h>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag FLAGS[] = {
    FLAG_DATASET(EmbedRequest),
    {.name = "out",
     .value_name = "E.npy",
     .help = "the output file; the image ids of its rows go to E.ids.txt",
     .field = FLAG_FIELD(EmbedRequest, output_path),
     .is_required = true},
    {.name = "model",
     .value_name = "M",
     .help = "a file, a directory or a hub name; or pixels or gradients "
             "(default: facebook/dinov2-small)",
     .field = FLAG_FIELD(EmbedRequest, model)},
    {.name = "split",
     .value_name = "NAME",
     .help = "the images to embed, with the training images first",
     .field = FLAG_FIELD(EmbedRequest, split),
     .default_value = "all",
     .choices = EMBED_SPLIT_CHOICES},
    FLAG_SET(EmbedRequest,
             "an option of the embedding, such as embedding.size=112; or precision=f32"),
    FLAG_DATA(EmbedRequest),
    {},
};

static void print_result(const EmbedRequest *request, const EmbedResult *result) {
    printf("%d x %d: %s\n", result->row_count, result->column_count, request->output_path);
    output_print_knn_accuracy(result->knn_accuracy);
}

static bool execute_embed(void *request, const GlobalOptions *options, Error *error) {
    EmbedResult result;
    if (!workflow_embed_dataset(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = embed_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(request, &result);
    }
    return true;
}

const Command EMBED_COMMAND = {
    .name = "embed",
    .summary = "Write an embedding of a data set, one row of length 1 for each image",
    .example = "alba embed --dataset photos/ --model facebook/dinov2-small --out E.npy",
    .operands = NO_FLAGS,
    .flags = FLAGS,
    .request_bytes = sizeof(EmbedRequest),
    .execute = execute_embed,
};
