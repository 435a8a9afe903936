#include "experiments/workflows/select.h"

#include "api/arguments.h"
#include "api/context.h"

static bool select_rows(const void *public_request, AlbaResult *result, Error *error) {
    const AlbaSelectRequest *request = public_request;
    Array embeddings;
    Array probabilities;
    Array labels;
    InputArrays arrays = {};
    if (!api_check_required_string("strategy", request->strategy, error) ||
        !api_check_range("budget", request->budget, INT_MAX, error) ||
        !api_check_range("classes", request->classes, INT_MAX, error) ||
        !api_check_range("seed", request->seed, INT_MAX, error) ||
        !api_convert_array("embeddings", &request->embeddings, &embeddings, &arrays.embeddings,
                           error) ||
        !api_convert_array("probs", &request->probs, &probabilities, &arrays.probabilities,
                           error) ||
        !api_convert_array("labels", &request->labels, &labels, &arrays.labels, error)) {
        return false;
    }
    SelectRequest workflow_request = {
        .strategy = request->strategy,
        .budget = request->budget,
        .arrays = &arrays,
        .class_count = request->classes,
        .assignments = api_convert_strings(request->set),
        .seed = request->seed,
    };
    OWNED(Selection) *selection = workflow_select_rows(&workflow_request, error);
    if (!selection) {
        return false;
    }
    api_set_result_json(result, selection_to_json(selection));
    result->index_count = selection->index_count;
    result->indices = TAKE(selection->indices);
    return true;
}

// The request is not validated yet.
static bool is_small(const AlbaSelectRequest *request) {
    int64_t row_count = MAX(request->embeddings.shape[0], request->labels.shape[0]);
    row_count = MAX(row_count, request->probs.shape[request->probs.rank == 3 ? 1 : 0]);
    return row_count <= MAX_SERIAL_SELECTION_ROW_COUNT;
}

AlbaStatus alba_select(AlbaContext *context, const AlbaSelectRequest *request,
                       AlbaResult **result) {
    return api_execute_call(context,
                            (ApiCall){.operation = select_rows,
                                      .request = request,
                                      .is_small = request && is_small(request)},
                            result);
}
