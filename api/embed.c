#include "experiments/workflows/embed.h"

#include "api/arguments.h"
#include "api/context.h"
#include "core/options/options.h"

static bool parse_split(const char *name, EmbedSplit *split, Error *error) {
    int index = name ? options_find_choice(EMBED_SPLIT_CHOICES, name) : EMBED_SPLIT_ALL;
    if (index < 0) {
        return error_set_invalid_input(
            error, PARAMETER_NAME("split") " must be one of " EMBED_SPLIT_CHOICES ", not \"%s\"",
            name);
    }
    *split = (EmbedSplit)index;
    return true;
}

static bool embed_dataset(const void *public_request, AlbaResult *result, Error *error) {
    const AlbaEmbedRequest *request = public_request;
    EmbedRequest workflow_request = {
        .dataset = request->dataset,
        .output_path = request->out,
        .model = request->model,
        .assignments = api_convert_strings(request->set),
        .data_directory = request->data,
        .returns_rows = true,
    };
    [[gnu::cleanup(embed_result_deinit)]] EmbedResult embedding = {};
    if (!api_check_required_string("dataset", request->dataset, error) ||
        !api_check_optional_string("model", request->model, error) ||
        !api_check_paths(request->out, request->data, error) ||
        !parse_split(request->split, &workflow_request.split, error) ||
        !workflow_embed_dataset(&workflow_request, &embedding, error)) {
        return false;
    }
    api_set_result_json(result, embed_result_to_json(&embedding));
    result->embeddings = TAKE(embedding.values);
    result->row_count = embedding.row_count;
    result->column_count = embedding.column_count;
    return true;
}

AlbaStatus alba_embed(AlbaContext *context, const AlbaEmbedRequest *request, AlbaResult **result) {
    return api_execute_call(context, (ApiCall){.operation = embed_dataset, .request = request},
                            result);
}
