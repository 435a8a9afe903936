#include "experiments/selection/array_pool.h"

static int get_sample_count(const Array *probabilities) {
    return probabilities->rank == 3 ? (int)probabilities->shape[0] : 1;
}

// The caller frees the result.
static float *compute_mean_probabilities(const Array *probabilities, int64_t value_count) {
    int sample_count = get_sample_count(probabilities);
    float *means = NEW(float, value_count);
    AUTO_FREE float *values = NEW(float, value_count);
    for (int sample = 0; sample < sample_count; sample++) {
        array_to_floats(probabilities, sample * value_count, value_count, values);
        for (int64_t i = 0; i < value_count; i++) {
            means[i] += values[i] / (float)sample_count;
        }
    }
    return means;
}

static Matrix get_mean_probabilities(ArrayPool *array_pool) {
    const Pool *pool = &array_pool->fallback.pool;
    if (!array_pool->mean_probabilities) {
        int64_t value_count = (int64_t)pool->row_count * pool->class_count;
        array_pool->mean_probabilities =
            compute_mean_probabilities(array_pool->probabilities, value_count);
    }
    return (Matrix){
        .data = array_pool->mean_probabilities,
        .row_count = pool->row_count,
        .column_count = pool->class_count,
    };
}

static bool get_matrix(void *context, StrategyInput input, Matrix *matrix, Error *error) {
    ArrayPool *array_pool = context;
    if (input == INPUT_FEATURES && array_pool->features.data) {
        *matrix = array_pool->features;
        return true;
    }
    if (input == INPUT_PROBABILITIES && array_pool->probabilities) {
        *matrix = get_mean_probabilities(array_pool);
        return true;
    }
    return pool_get_matrix(&array_pool->fallback.pool, input, matrix, error);
}

static bool get_head(void *context, PoolHead *head, Error *error) {
    const ArrayPool *array_pool = context;
    return pool_get_head(&array_pool->fallback.pool, head, error);
}

static bool sample_dropout(void *context, int sample_count, const int *row_indices, int row_count,
                           float *probabilities, Error *error) {
    const ArrayPool *array_pool = context;
    const Pool *pool = &array_pool->fallback.pool;
    if (!array_pool->probabilities) {
        return pool_sample_dropout(pool, sample_count, row_indices, row_count, probabilities,
                                   error);
    }
    int64_t class_count = pool->class_count;
    for (int64_t sample = 0; sample < sample_count; sample++) {
        for (int i = 0; i < row_count; i++) {
            int64_t offset = (sample * pool->row_count + row_indices[i]) * class_count;
            array_to_floats(array_pool->probabilities, offset, class_count,
                            probabilities + (sample * row_count + i) * class_count);
        }
    }
    return true;
}

static bool fit_predict(void *context, const FitPredictRequest *request, float *probabilities,
                        Error *error) {
    const ArrayPool *array_pool = context;
    return pool_fit_predict(&array_pool->fallback.pool, request, probabilities, error);
}

RoundPool array_pool_get_view(ArrayPool *array_pool) {
    RoundPool view = array_pool->fallback;
    view.pool.source = (PoolSource){
        .context = array_pool,
        .get_matrix = get_matrix,
        .get_head = get_head,
        .sample_dropout = sample_dropout,
        .fit_predict = fit_predict,
    };
    if (array_pool->probabilities) {
        view.learner = nullptr;
        view.pool.has_model = true;
        view.pool.is_linear_probe = false;
        view.pool.is_self_trained = false;
        view.pool.supports_fit_predict = false;
        view.pool.dropout_sample_count = get_sample_count(array_pool->probabilities);
    }
    return view;
}

void array_pool_deinit(ArrayPool *array_pool) {
    free(array_pool->mean_probabilities);
    array_pool->mean_probabilities = nullptr;
}
