#include "api/result.h"

static const AlbaResult EMPTY_RESULT = {};

static void set_optional_count(int *destination, int count) {
    if (destination) {
        *destination = count;
    }
}

void api_set_result_json(AlbaResult *result, Json *json) {
    OWNED(Json) *owned_json = json;
    result->json = json_format(owned_json);
}

const char *alba_result_get_json(const AlbaResult *result) {
    return result ? result->json : nullptr;
}

const int *alba_result_get_indices(const AlbaResult *result, int *index_count) {
    result = result ? result : &EMPTY_RESULT;
    set_optional_count(index_count, result->index_count);
    return result->indices;
}

const float *alba_result_get_embeddings(const AlbaResult *result, int *row_count,
                                        int *column_count) {
    result = result ? result : &EMPTY_RESULT;
    set_optional_count(row_count, result->row_count);
    set_optional_count(column_count, result->column_count);
    return result->embeddings;
}

void alba_result_destroy(AlbaResult *result) {
    if (!result) {
        return;
    }
    free(result->json);
    free(result->indices);
    free(result->embeddings);
    free(result);
}
