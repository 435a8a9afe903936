// Degenerate pools, and the property that every strategy must have on them: it selects `budget`
// distinct unlabeled rows, repeatably, and reports only finite numbers.
#pragma once

#include "tests/al/selection_helpers.h"

constexpr int CLASS_COUNT = 4;
constexpr int DROPOUT_SAMPLE_COUNT = 3;

// Runs every strategy on one pool.
typedef void (*PoolCheck)(PoolArrays arrays, int budget);

// A null counts as a NaN, because NaNs are written as null.
static inline void expect_finite_numbers(const char *settings, const char *path, const Json *json) {
    EXPECT(!json_is_null(json), "%s: %s is null", settings, path);
    EXPECT(!json_is_number(json) || isfinite(json_as_double(json)), "%s: %s is %g", settings, path,
           json_as_double(json));
    JSON_EACH (child, json) {
        const char *key = json_get_key(child);
        expect_finite_numbers(settings, key ? FORMAT("%s.%s", path, key) : path, child);
    }
}

// `selection` and `repetition` are the results of two identical runs, as selection_to_json writes.
static inline void expect_valid_selection(const char *settings, PoolArrays arrays, int budget,
                                          const Json *selection, const Json *repetition) {
    const Json *rows = json_get(selection, "rows");
    EXPECT(json_get_length(rows) == budget, "%s: selects %d rows, expected %d", settings,
           json_get_length(rows), budget);
    bool *is_selected = ALLOCATE(bool, arrays.features.row_count);
    JSON_EACH (row, rows) {
        int row_index = (int)json_as_double(row);
        bool is_unlabeled =
            row_index >= arrays.labeled_count && row_index < arrays.features.row_count;
        EXPECT(is_unlabeled && !is_selected[row_index], "%s: row %d is not a candidate", settings,
               row_index);
        is_selected[row_index] = true;
    }
    EXPECT(json_equals(rows, json_get(repetition, "rows")), "%s: a second run selects other rows",
           settings);
    expect_finite_numbers(settings, "selection", selection);
}

// With random probabilities.
static inline PoolArrays create_random_arrays(Rng *rng, Matrix features, int labeled_count) {
    int probability_row_count = features.row_count * DROPOUT_SAMPLE_COUNT;
    return (PoolArrays){
        .features = features,
        .class_count = CLASS_COUNT,
        .probabilities = create_random_probabilities(rng, probability_row_count, CLASS_COUNT),
        .dropout_sample_count = DROPOUT_SAMPLE_COUNT,
        .labeled_count = labeled_count,
    };
}

// Overwrites the rows from `distinct_count` on with copies of the earlier ones.
static inline void duplicate_rows(Matrix matrix, int distinct_count) {
    for (int i = distinct_count; i < matrix.row_count; i++) {
        memcpy((float *)matrix_get_row(matrix, i), matrix_get_row(matrix, i % distinct_count),
               matrix.column_count * sizeof(float));
    }
}

static inline void clear_rows(Matrix matrix, int first_index, int row_count) {
    memset((float *)matrix_get_row(matrix, first_index), 0,
           sizeof(float) * row_count * matrix.column_count);
}

static inline void check_duplicate_rows(PoolCheck check) {
    Rng rng = rng_create(1);
    for (int distinct_count = 1; distinct_count <= 3; distinct_count += 2) {
        Matrix features = create_clustered_rows(&rng, 60, 5, 3, 1);
        PoolArrays arrays = create_random_arrays(&rng, features, 2);
        duplicate_rows(arrays.features, distinct_count);
        duplicate_rows(arrays.probabilities, distinct_count);
        check(arrays, 20);
    }
}

static inline void check_one_hot_probabilities_and_zero_rows(PoolCheck check) {
    Rng rng = rng_create(2);
    Matrix features = create_clustered_rows(&rng, 40, 7, 4, 0.5F);
    PoolArrays arrays = create_random_arrays(&rng, features, 6);
    clear_rows(arrays.probabilities, 0, arrays.probabilities.row_count);
    for (int i = 0; i < arrays.probabilities.row_count; i++) {
        float *row = (float *)matrix_get_row(arrays.probabilities, i);
        row[i % CLASS_COUNT] = 1;
    }
    clear_rows(features, 5, 3);
    check(arrays, 12);

    clear_rows(features, 0, features.row_count);
    arrays.labeled_count = 0;
    check(arrays, 5);
}

static inline void check_budget_of_all_candidates(PoolCheck check) {
    Rng rng = rng_create(3);
    Matrix features = create_clustered_rows(&rng, 33, 9, 4, 0.3F);
    check(create_random_arrays(&rng, features, 0), 33);

    features = create_clustered_rows(&rng, 33, 1, 4, 0.3F);
    check((PoolArrays){.features = features, .class_count = CLASS_COUNT, .labeled_count = 32}, 1);
}

static inline void check_missing_classes(PoolCheck check) {
    Rng rng = rng_create(4);
    PoolArrays arrays = {.features = create_clustered_rows(&rng, 50, 6, 4, 0.4F),
                         .class_count = CLASS_COUNT,
                         .labeled_count = 1,
                         .labeled_class_count = 1};
    check(arrays, 7);
    arrays.labeled_count = 12;
    check(arrays, 7);
    arrays.labeled_class_count = CLASS_COUNT - 1;
    check(arrays, 7);
}

static inline void check_random_pool(PoolCheck check, Rng *rng, int row_count, int labeled_count) {
    int dimension = 1 + rng_next_int(rng, 40);
    int budget = 1 + rng_next_int(rng, MIN(row_count - labeled_count, 30));
    Matrix features = create_clustered_rows(rng, row_count, dimension, 5, 0.6F);
    check(create_random_arrays(rng, features, labeled_count), budget);
}

static inline void check_random_shapes(PoolCheck check) {
    Rng rng = rng_create(5);
    check_random_pool(check, &rng, 353, 101);
    for (int i = 0; i < 3; i++) {
        int row_count = CLASS_COUNT + rng_next_int(&rng, 120);
        int labeled_count = rng_next_int(&rng, row_count);
        check_random_pool(check, &rng, row_count, labeled_count);
    }
}
