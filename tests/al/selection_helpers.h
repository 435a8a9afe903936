// Runs strategies on pools that are held in memory.
#pragma once

#include "al/algorithms/kmeans.h"
#include "al/strategies/registry.h"
#include "core/base/sort.h"
#include "tests/support/matrix_fixtures.h"

// The arrays of a pool. All but `features` and `class_count` are optional.
typedef struct {
    Matrix features; // the embedding is these rows, normalized
    int class_count;
    Matrix probabilities; // dropout_sample_count blocks of one row for each row of `features`
    int dropout_sample_count;
    int labeled_count;       // the first rows are labeled 0, 1, 2, ...
    int labeled_class_count; // ... modulo this; the default is `class_count`
} PoolArrays;

// A PoolSource. Without input probabilities, its model is a nearest-neighbor classifier.
typedef struct {
    Pool pool;
    Matrix features;
    Matrix embedding;
    Matrix probabilities;
    Matrix dropout_probabilities;
    Matrix log_memberships; // the default is fuzzy k-means on the embedding
    void *user_data;        // for a test that replaces a callback of `pool.source`
} MemoryPool;

static inline double compute_reference_distance(Matrix points, int a, int b) {
    double sum = 0;
    for (int j = 0; j < points.column_count; j++) {
        double difference = (double)matrix_get_row(points, a)[j] - matrix_get_row(points, b)[j];
        sum += difference * difference;
    }
    return sum;
}

// The softmax of minus the squared distance to each class's nearest training row.
static inline bool memory_pool_fit_predict(void *context, const FitPredictRequest *request,
                                           float *probabilities, Error *) {
    constexpr float absent_class_logit = -10;
    const MemoryPool *memory = context;
    int class_count = memory->pool.class_count;
    for (int i = 0; i < request->predicted_count; i++) {
        float *logits = probabilities + (size_t)i * class_count;
        for (int c = 0; c < class_count; c++) {
            logits[c] = absent_class_logit;
        }
        for (int j = 0; j < request->labeled_count; j++) {
            double distance = compute_reference_distance(
                memory->embedding, request->predicted_indices[i], request->row_indices[j]);
            logits[request->labels[j]] = fmaxf(logits[request->labels[j]], (float)-distance);
        }
    }
    matrix_apply_softmax(probabilities, request->predicted_count, class_count, 1);
    return true;
}

static inline Matrix memory_pool_get_memberships(MemoryPool *memory) {
    if (!memory->log_memberships.data) {
        int row_count = memory->pool.row_count;
        int class_count = memory->pool.class_count;
        float *values = ALLOCATE(float, (size_t)row_count *class_count);
        [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
            kmeans_fit(memory->embedding, class_count, 10, rng_create(1));
        fuzzy_kmeans_fit(memory->embedding, &clusters, values);
        memory->log_memberships =
            (Matrix){.data = values, .row_count = row_count, .column_count = class_count};
    }
    return memory->log_memberships;
}

static inline bool memory_pool_get_matrix(void *context, StrategyInput input, Matrix *matrix,
                                          Error *) {
    MemoryPool *memory = context;
    switch (input) {
    case INPUT_PROBABILITIES:
        *matrix = memory->probabilities;
        break;
    case INPUT_FEATURES:
        *matrix = memory->features;
        break;
    case INPUT_EMBEDDING:
        *matrix = memory->embedding;
        break;
    case INPUT_MEMBERSHIPS:
        *matrix = memory_pool_get_memberships(memory);
        break;
    default:
        *matrix = (Matrix){};
    }
    EXPECT(matrix->data, "the pool has no matrix for input %u", input);
    return true;
}

// The weights of a class are the sum of its labeled rows.
static inline bool memory_pool_get_head(void *context, PoolHead *head, Error *) {
    const MemoryPool *memory = context;
    const Pool *pool = &memory->pool;
    int dimension = memory->features.column_count;
    float *weights = ALLOCATE(float, (size_t)pool->class_count *dimension);
    float *biases = ALLOCATE(float, pool->class_count);
    for (int i = 0; i < pool->labeled_count; i++) {
        const float *row = matrix_get_row(memory->features, pool->labeled_indices[i]);
        for (int j = 0; j < dimension; j++) {
            weights[pool->labels[i] * dimension + j] += row[j];
        }
        biases[pool->labels[i]] += 0.01F * (float)pool->labels[i];
    }
    *head = (PoolHead){
        .features = memory->features,
        .weights = {.data = weights, .row_count = pool->class_count, .column_count = dimension},
        .biases = biases,
    };
    return true;
}

static inline bool memory_pool_sample_dropout(void *context, int sample_count,
                                              const int *row_indices, int row_count,
                                              float *probabilities, Error *) {
    const MemoryPool *memory = context;
    assert_int_equal(sample_count, memory->pool.dropout_sample_count);
    size_t class_count = memory->pool.class_count;
    for (int sample = 0; sample < sample_count; sample++) {
        for (int i = 0; i < row_count; i++) {
            int source_index = sample * memory->pool.row_count + row_indices[i];
            memcpy(probabilities + ((size_t)sample * row_count + i) * class_count,
                   matrix_get_row(memory->dropout_probabilities, source_index),
                   class_count * sizeof(float));
        }
    }
    return true;
}

// Stands in for an external program that prints the last candidates.
static inline bool memory_pool_run_program(const SelectionRequest *request, int *selected_indices,
                                           Error *) {
    const Pool *pool = request->pool;
    memcpy(selected_indices, pool->unlabeled_indices + pool->unlabeled_count - request->budget,
           request->budget * sizeof(int));
    return true;
}

static inline void memory_pool_set_probabilities(MemoryPool *memory, Matrix samples,
                                                 int sample_count) {
    Pool *pool = &memory->pool;
    size_t value_count = (size_t)pool->row_count * pool->class_count;
    float *mean = ALLOCATE(float, value_count);
    for (size_t i = 0; i < sample_count * value_count; i++) {
        mean[i % value_count] += samples.data[i] / (float)sample_count;
    }
    memory->dropout_probabilities = samples;
    memory->probabilities =
        (Matrix){.data = mean, .row_count = pool->row_count, .column_count = pool->class_count};
    pool->dropout_sample_count = sample_count;
    pool->has_model = true;
}

// The model has two dropout samples: its predictions, and the uniform distribution.
static inline void memory_pool_train_model(MemoryPool *memory) {
    const Pool *pool = &memory->pool;
    FitPredictRequest request = {
        .row_indices = pool->labeled_indices,
        .labels = pool->labels,
        .labeled_count = pool->labeled_count,
        .predicted_indices = allocation_list_add(&scratch, create_index_range(pool->row_count)),
        .predicted_count = pool->row_count,
    };
    size_t value_count = (size_t)pool->row_count * pool->class_count;
    float *values = ALLOCATE(float, 2 * value_count);
    memory_pool_fit_predict(memory, &request, values, &error);
    for (size_t i = 0; i < value_count; i++) {
        values[value_count + i] = 1 / (float)pool->class_count;
    }
    Matrix samples = {
        .data = values, .row_count = 2 * pool->row_count, .column_count = pool->class_count};
    memory_pool_set_probabilities(memory, samples, 2);
}

// The result is released when the case ends. It has no cache unless the test sets one.
static inline MemoryPool *create_memory_pool(PoolArrays arrays) {
    int row_count = arrays.features.row_count;
    int labeled_class_count =
        arrays.labeled_class_count > 0 ? arrays.labeled_class_count : arrays.class_count;
    int *row_indices = allocation_list_add(&scratch, create_index_range(row_count));
    int *labels = ALLOCATE(int, arrays.labeled_count);
    for (int i = 0; i < arrays.labeled_count; i++) {
        labels[i] = i % labeled_class_count;
    }
    float *embedding = ALLOCATE(float, (size_t)row_count *arrays.features.column_count);
    matrix_normalize_rows(arrays.features, embedding);

    MemoryPool *memory = ALLOCATE(MemoryPool, 1);
    memory->features = arrays.features;
    memory->embedding = arrays.features;
    memory->embedding.data = embedding;
    memory->pool = (Pool){.row_count = row_count,
                          .class_count = arrays.class_count,
                          .labeled_indices = row_indices,
                          .labels = labels,
                          .labeled_count = arrays.labeled_count,
                          .unlabeled_indices = row_indices + arrays.labeled_count,
                          .unlabeled_count = row_count - arrays.labeled_count,
                          .has_head = MIN(arrays.labeled_count, labeled_class_count) >= 2,
                          .supports_fit_predict = !arrays.probabilities.data,
                          .source = {.context = memory,
                                     .get_matrix = memory_pool_get_matrix,
                                     .get_head = memory_pool_get_head,
                                     .sample_dropout = memory_pool_sample_dropout,
                                     .fit_predict = memory_pool_fit_predict,
                                     .run_program = memory_pool_run_program},
                          .rng = rng_derive_by_name(rng_create(1), "pool view")};
    if (arrays.probabilities.data) {
        memory_pool_set_probabilities(memory, arrays.probabilities,
                                      MAX(arrays.dropout_sample_count, 1));
    } else if (MIN(arrays.labeled_count, labeled_class_count) >= 2) {
        memory_pool_train_model(memory);
    }
    return memory;
}

// `settings` is JSON text. The caller destroys the result.
static inline StrategyConfig *parse_strategy(const char *settings) {
    OWNED(Json) *json = json_parse_trusted(settings);
    StrategyConfig *config = strategy_config_create(json, &error);
    EXPECT(config, "%s: %s", settings, error.message);
    return config;
}

// Runs `request` with the strategy of `settings`. The caller destroys the result.
static inline Selection *run_request(SelectionRequest request, const char *settings) {
    OWNED(StrategyConfig) *config = parse_strategy(settings);
    [[gnu::cleanup(pool_cache_deinit)]] PoolCache empty_cache = {};
    Pool pool = *request.pool;
    if (!pool.cache) {
        pool.cache = &empty_cache;
    }
    request.pool = &pool;
    request.config = config;
    Selection *selection = strategy_select(&request, &error);
    EXPECT(selection, "%s: %s", settings, error.message);
    return selection;
}

// Uses the random stream of an experiment's first round. The caller destroys the result.
static inline Selection *run_selection(const MemoryPool *memory, const char *settings, int budget,
                                       int seed) {
    Rng rng = rng_derive_by_index(rng_derive_by_name(rng_create(seed), "query"), 1);
    SelectionRequest request = {.pool = &memory->pool, .budget = budget, .rng = rng};
    return run_request(request, settings);
}

// The stored form of the diagnostics and the state. It is released when the case ends.
static inline const Json *get_notes(const Selection *selection) {
    return track_json(selection_notes_to_json(selection));
}
