// The read-only view of the data that a strategy receives. It holds no label of an unlabeled row.
#pragma once

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "nn/math/matrix.h"

// What a strategy requires of the pool. A source computes each input on first use.
typedef enum : unsigned {
    INPUT_PROBABILITIES = 1 << 0,            // the learner's, row_count x class_count
    INPUT_FEATURES = 1 << 1,                 // the input of the learner's last layer
    INPUT_EMBEDDING = 1 << 2,                // rows of norm 1, or zero rows
    INPUT_MEMBERSHIPS = 1 << 3,              // log cluster memberships, row_count x class_count
    INPUT_DROPOUT_SAMPLES = 1 << 4,          // probabilities under Monte Carlo dropout
    INPUT_FIT_PREDICT = 1 << 5,              // learners trained on subsets of the labeled rows
    INPUT_CLASS_COUNT = 1 << 6,              // the true number of classes
    INPUT_DISTINCT_DROPOUT_SAMPLES = 1 << 7, // at least two dropout samples that differ
    INPUT_EXTERNAL_PROGRAM = 1 << 8,         // a program, whose behavior no store key can cover
    INPUT_HEAD = 1 << 9,                     // the learner's last layer
    INPUT_LEARNED_FEATURES = 1 << 10, // INPUT_FEATURES, but only if the pool has_learned_features
    INPUTS_FROM_LEARNER = INPUT_PROBABILITIES | INPUT_HEAD | INPUT_LEARNED_FEATURES |
                          INPUT_FEATURES | INPUT_DROPOUT_SAMPLES | INPUT_FIT_PREDICT,
    INPUTS_FROM_EMBEDDER = INPUT_EMBEDDING | INPUT_MEMBERSHIPS,
} StrategyInput;

typedef enum {
    FIT_CONFIGURED_LEARNER,
    FIT_LINEAR_LEARNER, // softmax regression on the embedding
    FIT_SELF_TRAINING_LEARNER,
} FitLearner;

// Trains a new learner on `row_indices` and `labels`, and predicts `predicted_indices`.
typedef struct [[gnu::designated_init]] {
    const int *row_indices;
    const int *labels;
    int labeled_count;
    const int *predicted_indices;
    int predicted_count;
    FitLearner learner;
} FitPredictRequest;

// The learner's last layer, with its input. Probabilities that a user supplies come from another
// model. The source owns the data.
typedef struct {
    Matrix features;     // one row for each row of the pool
    Matrix weights;      // class_count x features.column_count
    const float *biases; // class_count
} PoolHead;

typedef struct SelectionRequest SelectionRequest;

// Computes the inputs. A callback may be nullptr if the strategy does not require its input.
typedef struct [[gnu::designated_init]] {
    void *context;
    // `input` is the probabilities, features, embedding or memberships. The source owns the data.
    bool (*get_matrix)(void *context, StrategyInput input, Matrix *matrix, Error *error);
    bool (*get_head)(void *context, PoolHead *head, Error *error);
    // Writes sample_count x row_count x class_count. A sample uses one dropout mask for all rows.
    bool (*sample_dropout)(void *context, int sample_count, const int *row_indices, int row_count,
                           float *probabilities, Error *error);
    // Writes predicted_count x class_count.
    bool (*fit_predict)(void *context, const FitPredictRequest *request, float *probabilities,
                        Error *error);
    // Runs strategy_config_get_program(request->config) on `request->pool`, and writes the
    // `request->budget` indices that it prints.
    bool (*run_program)(const SelectionRequest *request, int *selected_indices, Error *error);
} PoolSource;

// Results that depend on no label, for later rounds on the same pool. Initialize with {}.
typedef struct {
    AllocationList allocations;
    struct PoolCacheEntry *entries;
} PoolCache;

// nullptr if `key` is absent.
const void *pool_cache_find(const PoolCache *cache, Hash key);
// `value` must belong to `cache->allocations`.
void pool_cache_put(PoolCache *cache, Hash key, const void *value);
void pool_cache_deinit(PoolCache *cache);
// smoothing_write_rows of the pool's `embedding`, which the learner and the strategies share. With
// `is_disposable`, it may overwrite `embedding`.
Matrix pool_cache_get_smoothed_rows(PoolCache *cache, Matrix embedding, bool is_disposable);

// A row may be neither labeled nor a candidate.
typedef struct [[gnu::designated_init]] {
    int row_count;
    int class_count;
    const int *labeled_indices; // in the order of labeling
    const int *labels;          // parallel to labeled_indices
    int labeled_count;
    const int *unlabeled_indices; // the candidates, ascending
    int unlabeled_count;

    bool has_model;            // whether probabilities are available
    bool has_head;             // whether the learner has labels of two classes
    bool supports_fit_predict; // whether the learner behind the probabilities can be retrained
    bool has_learned_features; // whether the features differ from the embedding, as a network's do
    // Whether nothing reads the embedding after this strategy, which may then overwrite it once it
    // has all its other inputs.
    bool is_embedding_disposable;
    bool is_linear_probe; // whether the probabilities are softmax regression on the labeled rows
    bool is_self_trained; // whether they come from a learner that trains on pseudo-labels
    int dropout_sample_count; // of precomputed samples; 0 if the source can draw any number
    PoolSource source;
    PoolCache *cache;
    Rng rng; // the same in every round, for computing cached results
} Pool;

// These four call `pool->source`.
[[nodiscard]] bool pool_get_matrix(const Pool *pool, StrategyInput input, Matrix *matrix,
                                   Error *error);
[[nodiscard]] bool pool_get_head(const Pool *pool, PoolHead *head, Error *error);
[[nodiscard]] bool pool_sample_dropout(const Pool *pool, int sample_count, const int *row_indices,
                                       int row_count, float *probabilities, Error *error);
[[nodiscard]] bool pool_fit_predict(const Pool *pool, const FitPredictRequest *request,
                                    float *probabilities, Error *error);

// The number of precomputed dropout samples if there are any, and `requested_count` otherwise.
int pool_get_dropout_sample_count(const Pool *pool, int requested_count);
// For each row, whether it is a candidate. `allocations` owns the result.
bool *pool_create_candidate_mask(const Pool *pool, AllocationList *allocations);
// Removes `row_indices` from the candidates of `pool`. `allocations` owns the new array.
void pool_remove_candidates(Pool *pool, const int *row_indices, int row_count,
                            AllocationList *allocations);
