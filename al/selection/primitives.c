#include "al/selection/primitives.h"

#include "core/base/sort.h"

void select_uniformly(const Pool *pool, Rng rng, int budget, int *selected_indices) {
    AUTO_FREE int *candidate_indices = copy_ints(pool->unlabeled_indices, pool->unlabeled_count);
    rng_sample(&rng, candidate_indices, pool->unlabeled_count, budget);
    memcpy(selected_indices, candidate_indices, budget * sizeof(int));
}

void select_highest_scores(const Pool *pool, const double *scores, int budget,
                           int *selected_indices) {
    AUTO_FREE int *order = argsort_descending(scores, pool->unlabeled_count);
    for (int i = 0; i < budget; i++) {
        selected_indices[i] = pool->unlabeled_indices[order[i]];
    }
}
