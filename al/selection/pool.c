#include "al/selection/pool.h"

#include "al/algorithms/smoothing.h"

typedef struct PoolCacheEntry {
    Hash key;
    const void *value;
    struct PoolCacheEntry *next;
} PoolCacheEntry;

const void *pool_cache_find(const PoolCache *cache, Hash key) {
    for (const PoolCacheEntry *entry = cache->entries; entry; entry = entry->next) {
        if (hash_equals(entry->key, key)) {
            return entry->value;
        }
    }
    return nullptr;
}

void pool_cache_put(PoolCache *cache, Hash key, const void *value) {
    PoolCacheEntry *entry = ALLOCATION_LIST_NEW(&cache->allocations, PoolCacheEntry, 1);
    *entry = (PoolCacheEntry){.key = key, .value = value, .next = cache->entries};
    cache->entries = entry;
}

void pool_cache_deinit(PoolCache *cache) {
    allocation_list_deinit(&cache->allocations);
    *cache = (PoolCache){};
}

Matrix pool_cache_get_smoothed_rows(PoolCache *cache, Matrix embedding, bool is_disposable) {
    Hash key = hash_string((Hash){}, "smoothed rows");
    Matrix smoothed = embedding;
    smoothed.data = pool_cache_find(cache, key);
    if (!smoothed.data) {
        size_t value_count = (size_t)embedding.row_count * embedding.column_count;
        float *values = is_disposable
                            ? (float *)embedding.data
                            : ALLOCATION_LIST_NEW_ALIGNED(&cache->allocations, float, value_count);
        smoothing_write_rows(embedding, values);
        smoothed.data = values;
        pool_cache_put(cache, key, smoothed.data);
    }
    return smoothed;
}

bool pool_get_matrix(const Pool *pool, StrategyInput input, Matrix *matrix, Error *error) {
    return pool->source.get_matrix(pool->source.context, input, matrix, error);
}

bool pool_get_head(const Pool *pool, PoolHead *head, Error *error) {
    return pool->source.get_head(pool->source.context, head, error);
}

bool pool_sample_dropout(const Pool *pool, int sample_count, const int *row_indices, int row_count,
                         float *probabilities, Error *error) {
    return pool->source.sample_dropout(pool->source.context, sample_count, row_indices, row_count,
                                       probabilities, error);
}

bool pool_fit_predict(const Pool *pool, const FitPredictRequest *request, float *probabilities,
                      Error *error) {
    return pool->source.fit_predict(pool->source.context, request, probabilities, error);
}

int pool_get_dropout_sample_count(const Pool *pool, int requested_count) {
    return pool->dropout_sample_count > 0 ? pool->dropout_sample_count : requested_count;
}

bool *pool_create_candidate_mask(const Pool *pool, AllocationList *allocations) {
    bool *is_candidate = ALLOCATION_LIST_NEW(allocations, bool, pool->row_count);
    for (int i = 0; i < pool->unlabeled_count; i++) {
        is_candidate[pool->unlabeled_indices[i]] = true;
    }
    return is_candidate;
}

void pool_remove_candidates(Pool *pool, const int *row_indices, int row_count,
                            AllocationList *allocations) {
    AUTO_FREE bool *is_removed = NEW(bool, pool->row_count);
    for (int i = 0; i < row_count; i++) {
        is_removed[row_indices[i]] = true;
    }
    int *remaining_indices = ALLOCATION_LIST_NEW(allocations, int, pool->unlabeled_count);
    int remaining_count = 0;
    for (int i = 0; i < pool->unlabeled_count; i++) {
        if (!is_removed[pool->unlabeled_indices[i]]) {
            remaining_indices[remaining_count++] = pool->unlabeled_indices[i];
        }
    }
    pool->unlabeled_indices = remaining_indices;
    pool->unlabeled_count = remaining_count;
}
