#include "al/strategies/misal_folds.h"

#include <math.h>

int fold_get_validation_count(double validation_fraction, int labeled_count) {
    return (int)fmax(floor(validation_fraction * labeled_count + 1e-9), 1);
}

// Each fold rotates the shuffled labeled set, so that its validation rows come first.
void fold_init(Fold *fold, const Pool *pool, Rng rng, int validation_count, int fold_index) {
    int labeled_count = pool->labeled_count;
    AUTO_FREE int *order = NEW(int, labeled_count);
    Rng order_rng = rng_derive_by_name(rng, "folds");
    rng_fill_permutation(&order_rng, order, labeled_count);
    *fold = (Fold){
        .training_pool = *pool,
        .validation_count = validation_count,
        .rng = rng_derive_by_index(order_rng, fold_index),
    };
    int *row_indices = ALLOCATION_LIST_NEW(&fold->allocations, int, labeled_count);
    int *labels = ALLOCATION_LIST_NEW(&fold->allocations, int, labeled_count);
    for (int i = 0; i < labeled_count; i++) {
        int position = order[((int64_t)fold_index * validation_count + i) % labeled_count];
        row_indices[i] = pool->labeled_indices[position];
        labels[i] = pool->labels[position];
    }
    fold->validation_indices = row_indices;
    fold->validation_labels = labels;
    fold->training_pool.labeled_indices = row_indices + validation_count;
    fold->training_pool.labels = labels + validation_count;
    fold->training_pool.labeled_count = labeled_count - validation_count;
}

void fold_deinit(Fold *fold) {
    allocation_list_deinit(&fold->allocations);
}

// Returns the number of rows written to `row_indices` and `labels`.
static int list_remaining_rows(const Pool *pool, const ArmRequest *request, int *row_indices,
                               int *labels) {
    AUTO_FREE bool *is_removed = NEW(bool, pool->row_count);
    for (int i = 0; i < request->removed_count; i++) {
        is_removed[request->removed_indices[i]] = true;
    }
    int remaining_count = 0;
    for (int i = 0; i < pool->labeled_count; i++) {
        if (!is_removed[pool->labeled_indices[i]]) {
            row_indices[remaining_count] = pool->labeled_indices[i];
            labels[remaining_count] = pool->labels[i];
            remaining_count++;
        }
    }
    return remaining_count;
}

int *fold_predict_labels(const Fold *fold, const ArmRequest *request, Error *error) {
    const Pool *pool = &fold->training_pool;
    AUTO_FREE int *row_indices = NEW(int, pool->labeled_count);
    AUTO_FREE int *labels = NEW(int, pool->labeled_count);
    FitPredictRequest fit_request = {
        .row_indices = row_indices,
        .labels = labels,
        .labeled_count = list_remaining_rows(pool, request, row_indices, labels),
        .predicted_indices = request->predicted_indices,
        .predicted_count = request->predicted_count,
        .learner = request->learner,
    };
    size_t class_count = pool->class_count;
    AUTO_FREE float *probabilities = NEW(float, class_count * request->predicted_count);
    if (!pool_fit_predict(pool, &fit_request, probabilities, error)) {
        return nullptr;
    }
    int *predicted_labels = NEW(int, request->predicted_count);
    for (int i = 0; i < request->predicted_count; i++) {
        predicted_labels[i] = vector_argmax(probabilities + i * class_count, pool->class_count);
    }
    return predicted_labels;
}
