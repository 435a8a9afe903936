// A context and a selection request, for the tests of the public interface.
#pragma once

#include "api/alba.h"
#include "tests/support/matrix_fixtures.h"

constexpr int ROW_COUNT = 400;
constexpr int CLASS_COUNT = 4;
constexpr int BUDGET = 12;

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, nullptr})

DEFINE_CLEANUP(AlbaContext, alba_context_destroy)
DEFINE_CLEANUP(AlbaResult, alba_result_destroy)

static inline AlbaContext *create_context(AlbaSettings settings) {
    settings.threads = settings.threads ? settings.threads : 2;
    settings.cache_directory = test_context.cache_directory;
    return alba_context_create(&settings);
}

// Also writes the arrays as E.npy and Y.npy.
static inline AlbaSelectRequest create_request(const char *strategy) {
    constexpr int LABELED_COUNT = 20;
    Rng rng = rng_create(1);
    Matrix embeddings = create_clustered_rows(&rng, ROW_COUNT, 8, CLASS_COUNT, 1);
    write_float_npy("E.npy", embeddings, 0);
    write_label_npy("Y.npy", ROW_COUNT, LABELED_COUNT, CLASS_COUNT);
    int8_t *labels = ALLOCATE(int8_t, ROW_COUNT);
    for (int row = 0; row < ROW_COUNT; row++) {
        labels[row] = row < LABELED_COUNT ? row % CLASS_COUNT : -1;
    }
    return (AlbaSelectRequest){
        .strategy = strategy,
        .budget = BUDGET,
        .embeddings = {.data = embeddings.data, .rank = 2, .shape = {ROW_COUNT, 8}},
        .labels = {.data = labels, .type = ALBA_INT8, .rank = 1, .shape = {ROW_COUNT}},
        .seed = 3,
    };
}
