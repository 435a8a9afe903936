#include "al/algorithms/feature_hashing.h"

#include "core/base/memory.h"
#include "core/base/random.h"

constexpr size_t MIN_PARALLEL_VALUE_COUNT = 1 << 16;

static void write_signs(int column_count, float *signs) {
    Rng rng = rng_create(0);
    for (int j = 0; j < column_count; j++) {
        signs[j] = j >= MAX_HASHED_DIMENSION && rng_next_int(&rng, 2) == 1 ? -1 : 1;
    }
}

float *feature_hashing_gather_rows(RowSet rows, const float *center) {
    int column_count = rows.matrix.column_count;
    size_t dimension = feature_hashing_get_dimension(column_count);
    AUTO_FREE float *signs = NEW(float, column_count);
    write_signs(column_count, signs);
    AUTO_FREE float *origin = NEW(float, column_count);
    const float *offsets = center ? center : origin;
    float *values = NEW_ALIGNED(float, rows.row_count *dimension);
#pragma omp parallel for if (rows.row_count * dimension > MIN_PARALLEL_VALUE_COUNT)
    for (int i = 0; i < rows.row_count; i++) {
        const float *row = row_set_get_row(rows, i);
        float *output = memset(values + i * dimension, 0, dimension * sizeof(float));
        for (int first = 0; first < column_count; first += MAX_HASHED_DIMENSION) {
            int end = MIN(first + MAX_HASHED_DIMENSION, column_count);
#pragma omp simd
            for (int j = first; j < end; j++) {
                output[j - first] += signs[j] * (row[j] - offsets[j]);
            }
        }
    }
    return values;
}

void feature_hashing_expand_weights(const float *hashed_weights, int column_count, float *weights) {
    write_signs(column_count, weights);
    for (int j = 0; j < column_count; j++) {
        weights[j] *= hashed_weights[j % MAX_HASHED_DIMENSION];
    }
}
