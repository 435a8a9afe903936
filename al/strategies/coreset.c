// Core-set selection: greedy k-center on the learner's features.
#include "al/algorithms/k_center.h"
#include "al/selection/strategy.h"
#include "core/base/sort.h"

// Without labeled rows, the first center is a random candidate.
static void select_from_random_center(const SelectionRequest *request, Matrix features,
                                      int *selected_indices) {
    const Pool *pool = request->pool;
    Rng rng = request->rng;
    int first_position = rng_next_int(&rng, pool->unlabeled_count);
    selected_indices[0] = pool->unlabeled_indices[first_position];

    int remaining_count = pool->unlabeled_count - 1;
    AUTO_FREE int *remaining_indices = copy_ints(pool->unlabeled_indices, pool->unlabeled_count);
    memmove(remaining_indices + first_position, remaining_indices + first_position + 1,
            (remaining_count - first_position) * sizeof(int));
    k_center_select(features, selected_indices, 1, remaining_indices, remaining_count,
                    request->budget - 1, selected_indices + 1);
}

static bool select_coreset(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    Matrix features;
    if (!pool_get_matrix(pool, INPUT_FEATURES, &features, error)) {
        return false;
    }
    if (pool->labeled_count == 0) {
        select_from_random_center(request, features, selection->indices);
    } else {
        k_center_select(features, pool->labeled_indices, pool->labeled_count,
                        pool->unlabeled_indices, pool->unlabeled_count, request->budget,
                        selection->indices);
    }
    return true;
}

const Strategy CORESET_STRATEGY = {
    .name = "coreset",
    .summary = "farthest-first from the labelled set, on the learner's features",
    .required_inputs = INPUT_FEATURES,
    .select = select_coreset,
};
