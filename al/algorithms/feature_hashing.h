// Signed feature hashing, for algorithms that hold a d x d matrix. Column j is added to column
// j mod MAX_HASHED_DIMENSION with a fixed random sign, which preserves dot products in expectation.
// Rows of at most that dimension are unchanged.
#pragma once

#include "nn/math/distance_index.h"

constexpr int MAX_HASHED_DIMENSION = 1024;

static inline int feature_hashing_get_dimension(int column_count) {
    return column_count < MAX_HASHED_DIMENSION ? column_count : MAX_HASHED_DIMENSION;
}

// Returns the hashed rows, from which `center` is first subtracted unless it is nullptr. The caller
// frees the result.
float *feature_hashing_gather_rows(RowSet rows, const float *center);
// Writes the `column_count` weights whose product with a row equals that of `hashed_weights` with
// the hashed row.
void feature_hashing_expand_weights(const float *hashed_weights, int column_count, float *weights);
