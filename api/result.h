// The definition of the public AlbaResult.
#pragma once

#include "api/alba.h"
#include "core/formats/json.h"

// Owns its members. All but `json` are 0 unless the operation has such a result.
struct AlbaResult {
    char *json;
    int *indices;
    int index_count;
    float *embeddings;
    int row_count;
    int column_count;
};

DEFINE_CLEANUP(AlbaResult, alba_result_destroy)

// Adopts `json`.
void api_set_result_json(AlbaResult *result, Json *json);
