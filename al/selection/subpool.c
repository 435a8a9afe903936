#include "al/selection/subpool.h"

#include "core/base/sort.h"

void subpool_map_to_parent(const Subpool *subpool, const int *row_indices, int row_count,
                           int *parent_indices) {
    for (int i = 0; i < row_count; i++) {
        parent_indices[i] = subpool->parent_indices[row_indices[i]];
    }
}

static int *create_parent_indices(const Subpool *subpool, const int *row_indices, int row_count) {
    int *parent_indices = NEW(int, row_count);
    subpool_map_to_parent(subpool, row_indices, row_count, parent_indices);
    return parent_indices;
}

// The subpool's rows of `parent_matrix`, which are gathered once.
static Matrix get_rows(Subpool *subpool, Matrix parent_matrix) {
    int row_count = subpool->pool.row_count;
    Hash key = hash_number(hash_string((Hash){}, "subpool matrix"), (intptr_t)parent_matrix.data);
    const float *data = pool_cache_find(&subpool->cache, key);
    if (!data) {
        float *gathered = matrix_gather_rows(parent_matrix, subpool->parent_indices, row_count);
        data = allocation_list_add(&subpool->cache.allocations, gathered);
        pool_cache_put(&subpool->cache, key, data);
    }
    return (Matrix){
        .data = data, .row_count = row_count, .column_count = parent_matrix.column_count};
}

static bool get_matrix(void *context, StrategyInput input, Matrix *matrix, Error *error) {
    Subpool *subpool = context;
    if (!pool_get_matrix(subpool->parent, input, matrix, error)) {
        return false;
    }
    *matrix = get_rows(subpool, *matrix);
    return true;
}

static bool get_head(void *context, PoolHead *head, Error *error) {
    Subpool *subpool = context;
    if (!pool_get_head(subpool->parent, head, error)) {
        return false;
    }
    head->features = get_rows(subpool, head->features);
    return true;
}

static bool sample_dropout(void *context, int sample_count, const int *row_indices, int row_count,
                           float *probabilities, Error *error) {
    const Subpool *subpool = context;
    AUTO_FREE int *parent_indices = create_parent_indices(subpool, row_indices, row_count);
    return pool_sample_dropout(subpool->parent, sample_count, parent_indices, row_count,
                               probabilities, error);
}

static bool find_or_fit_predict(const Pool *pool, PoolCache *cache,
                                const FitPredictRequest *request, float *probabilities,
                                Error *error) {
    Hash key = hash_number((Hash){}, request->learner);
    key = hash_bytes(key, request->row_indices, request->labeled_count * sizeof(int));
    key = hash_bytes(key, request->labels, request->labeled_count * sizeof(int));
    key = hash_bytes(key, request->predicted_indices, request->predicted_count * sizeof(int));
    size_t value_count = (size_t)request->predicted_count * pool->class_count;
    const float *cached = pool_cache_find(cache, key);
    if (!cached) {
        float *values = ALLOCATION_LIST_NEW(&cache->allocations, float, value_count);
        if (!pool_fit_predict(pool, request, values, error)) {
            return false;
        }
        pool_cache_put(cache, key, values);
        cached = values;
    }
    memcpy(probabilities, cached, value_count * sizeof(float));
    return true;
}

static bool fit_predict(void *context, const FitPredictRequest *request, float *probabilities,
                        Error *error) {
    const Subpool *subpool = context;
    AUTO_FREE int *training_indices =
        create_parent_indices(subpool, request->row_indices, request->labeled_count);
    AUTO_FREE int *predicted_indices =
        create_parent_indices(subpool, request->predicted_indices, request->predicted_count);
    FitPredictRequest parent_request = *request;
    parent_request.row_indices = training_indices;
    parent_request.predicted_indices = predicted_indices;
    if (subpool->predictions) {
        return find_or_fit_predict(subpool->parent, subpool->predictions, &parent_request,
                                   probabilities, error);
    }
    return pool_fit_predict(subpool->parent, &parent_request, probabilities, error);
}

void subpool_init(Subpool *subpool, const Pool *parent, const int *candidate_indices,
                  int candidate_count, bool include_labeled) {
    *subpool = (Subpool){.pool = *parent, .parent = parent};
    AllocationList *allocations = &subpool->cache.allocations;
    int labeled_count = include_labeled ? parent->labeled_count : 0;
    int row_count = labeled_count + candidate_count;

    int *parent_indices = ALLOCATION_LIST_NEW(allocations, int, row_count);
    for (int i = 0; i < labeled_count; i++) {
        parent_indices[i] = parent->labeled_indices[i];
    }
    memcpy(parent_indices + labeled_count, candidate_indices, candidate_count * sizeof(int));
    sort_ints(parent_indices + labeled_count, candidate_count);
    subpool->parent_indices = parent_indices;

    const int *row_indices = allocation_list_add(allocations, create_index_range(row_count));
    Pool *pool = &subpool->pool;
    pool->row_count = row_count;
    pool->labeled_indices = row_indices;
    pool->labeled_count = labeled_count;
    pool->unlabeled_indices = row_indices + labeled_count;
    pool->unlabeled_count = candidate_count;
    pool->cache = &subpool->cache;
    pool->source = (PoolSource){.context = subpool,
                                .get_matrix = get_matrix,
                                .get_head = get_head,
                                .sample_dropout = sample_dropout,
                                .fit_predict = fit_predict,
                                .run_program = parent->source.run_program};
}

void subpool_deinit(Subpool *subpool) {
    pool_cache_deinit(&subpool->cache);
}
