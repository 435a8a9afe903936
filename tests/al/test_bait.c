// BAIT against a reference that inverts the Fisher information for every candidate in every step.
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 90;
constexpr int DIMENSION = 7;
constexpr int CLASS_COUNT = 3;

typedef struct {
    double values[DIMENSION][DIMENSION];
} SquareMatrix;

typedef struct {
    const MemoryPool *memory;
    double mean_square;      // of the features
    double candidate_weight; // b / (|L| + b)
    SquareMatrix information;
    SquareMatrix target;
} BaitReference;

static void add_fisher(const BaitReference *reference, int row_index, double weight,
                       SquareMatrix *sum) {
    const float *probabilities = matrix_get_row(reference->memory->probabilities, row_index);
    const float *features = matrix_get_row(reference->memory->features, row_index);
    double p = probabilities[vector_argmax(probabilities, CLASS_COUNT)];
    for (int i = 0; i < DIMENSION; i++) {
        for (int j = 0; j < DIMENSION; j++) {
            sum->values[i][j] +=
                weight * p * (1 - p) * features[i] * features[j] / reference->mean_square;
        }
    }
}

// trace(a^-1 b), by Gauss-Jordan elimination.
static double compute_trace_of_solution(SquareMatrix a, SquareMatrix b) {
    for (int pivot = 0; pivot < DIMENSION; pivot++) {
        for (int i = 0; i < DIMENSION; i++) {
            double factor = i == pivot ? 0 : a.values[i][pivot] / a.values[pivot][pivot];
            for (int j = 0; j < DIMENSION; j++) {
                a.values[i][j] -= factor * a.values[pivot][j];
                b.values[i][j] -= factor * b.values[pivot][j];
            }
        }
    }
    double trace = 0;
    for (int i = 0; i < DIMENSION; i++) {
        trace += b.values[i][i] / a.values[i][i];
    }
    return trace;
}

// Adds the best row to the batch, or removes it if `is_removal`.
static void run_reference_step(BaitReference *reference, bool is_removal, bool *is_in_batch) {
    double weight = is_removal ? -reference->candidate_weight : reference->candidate_weight;
    int best_row = -1;
    double min_trace = INFINITY;
    for (int row = reference->memory->pool.labeled_count; row < ROW_COUNT; row++) {
        if (is_in_batch[row] != is_removal) {
            continue;
        }
        SquareMatrix information = reference->information;
        add_fisher(reference, row, weight, &information);
        double trace = compute_trace_of_solution(information, reference->target);
        if (trace < min_trace) {
            min_trace = trace;
            best_row = row;
        }
    }
    add_fisher(reference, best_row, weight, &reference->information);
    is_in_batch[best_row] = !is_removal;
}

static const bool *select_with_reference(const MemoryPool *memory, int budget, double ridge) {
    int labeled_count = memory->pool.labeled_count;
    BaitReference reference = {
        .memory = memory,
        .candidate_weight = (double)budget / (labeled_count + budget),
    };
    for (int i = 0; i < ROW_COUNT * DIMENSION; i++) {
        reference.mean_square += pow(memory->features.data[i], 2) / (ROW_COUNT * DIMENSION);
    }
    for (int i = 0; i < DIMENSION; i++) {
        reference.information.values[i][i] = ridge;
    }
    for (int row = 0; row < ROW_COUNT; row++) {
        add_fisher(&reference, row, 1, &reference.target);
    }
    for (int row = 0; row < labeled_count; row++) {
        add_fisher(&reference, row, (1 - reference.candidate_weight) / 32, &reference.information);
    }
    bool *is_in_batch = ALLOCATE(bool, ROW_COUNT);
    int added_count = MIN(2 * budget, ROW_COUNT - labeled_count);
    for (int step = 0; step < 2 * added_count - budget; step++) {
        run_reference_step(&reference, step >= added_count, is_in_batch);
    }
    return is_in_batch;
}

static MemoryPool *create_random_pool(int seed, int labeled_count) {
    Rng rng = rng_create(seed);
    float *values = ALLOCATE(float, (size_t)ROW_COUNT *DIMENSION);
    rng_fill_normal(&rng, values, (int64_t)ROW_COUNT * DIMENSION, 5);
    return create_memory_pool((PoolArrays){
        .features = {.data = values, .row_count = ROW_COUNT, .column_count = DIMENSION},
        .class_count = CLASS_COUNT,
        .probabilities = create_random_probabilities(&rng, ROW_COUNT, CLASS_COUNT),
        .labeled_count = labeled_count,
    });
}

static void expect_rows_in_batch(const Selection *selection, const bool *is_in_batch) {
    for (int i = 0; i < selection->index_count; i++) {
        EXPECT(is_in_batch[selection->indices[i]],
               "budget %d: the reference does not select row %d", selection->index_count,
               selection->indices[i]);
    }
}

TEST(bait_selects_the_rows_of_the_reference) {
    static const struct {
        int labeled_count;
        int budget;
        double ridge;
    } cases[] = {
        {.labeled_count = 0, .budget = 5, .ridge = 0.2},
        {.labeled_count = 40, .budget = 12, .ridge = 0.01},
        {.labeled_count = 12, .budget = 1, .ridge = 3},
        {.labeled_count = 30, .budget = 45, .ridge = 0.2}, // fewer candidates than twice the budget
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const MemoryPool *memory = create_random_pool(i, cases[i].labeled_count);
        const char *settings = FORMAT("{\"name\": \"bait\", \"lambda\": %g}", cases[i].ridge);
        OWNED(Selection) *selection = run_selection(memory, settings, cases[i].budget, 1);
        expect_rows_in_batch(selection,
                             select_with_reference(memory, cases[i].budget, cases[i].ridge));
    }
}

// Only the last columns are not zero, and hashing maps them to distinct columns.
TEST(bait_with_wide_features_hashes_all_columns) {
    constexpr int wide_dimension = 4 * 1024;
    constexpr int budget = 4;
    MemoryPool *memory = create_random_pool(7, 10);
    const bool *is_in_batch = select_with_reference(memory, budget, 0.2 * DIMENSION / 1024);
    float *values = ALLOCATE(float, (size_t)ROW_COUNT *wide_dimension);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        memcpy(values + (row + 1) * wide_dimension - DIMENSION,
               matrix_get_row(memory->features, (int)row), DIMENSION * sizeof(float));
    }
    memory->features.data = values;
    memory->features.column_count = wide_dimension;
    OWNED(Selection) *selection = run_selection(memory, "\"bait\"", budget, 1);
    expect_rows_in_batch(selection, is_in_batch);
}

RUN_CASES(CASE(bait_selects_the_rows_of_the_reference),
          CASE(bait_with_wide_features_hashes_all_columns))
