#include "al/selection/removal.h"

#include <math.h>

#include "al/selection/subpool.h"

int removal_get_count_per_class(double fraction, int labeled_count, int class_count) {
    return (int)fmax(1, floor(fraction * labeled_count / class_count + 1e-9));
}

// Returns the number of rows written to `member_indices`.
static int list_class_members(const Pool *pool, int label, int *member_indices) {
    int member_count = 0;
    for (int i = 0; i < pool->labeled_count; i++) {
        if (pool->labels[i] == label) {
            member_indices[member_count++] = pool->labeled_indices[i];
        }
    }
    return member_count;
}

Selection *removal_select(const SelectionRequest *request, double fraction, Error *error) {
    const Pool *pool = request->pool;
    int count_per_class =
        removal_get_count_per_class(fraction, pool->labeled_count, pool->class_count);
    AUTO_FREE int *member_indices = NEW(int, pool->labeled_count);
    OWNED(Selection) *removal = selection_create(pool->labeled_count);
    removal->index_count = 0;
    for (int label = 0; label < pool->class_count; label++) {
        int member_count = list_class_members(pool, label, member_indices);
        if (member_count < 2) {
            continue;
        }
        [[gnu::cleanup(subpool_deinit)]] Subpool subpool;
        subpool_init(&subpool, pool, member_indices, member_count, false);
        SelectionRequest class_request = {.pool = &subpool.pool,
                                          .config = request->config,
                                          .budget = MIN(count_per_class, member_count - 1),
                                          .rng = rng_derive_by_index(request->rng, label)};
        OWNED(Selection) *selection = strategy_select(&class_request, error);
        if (!selection) {
            return nullptr;
        }
        subpool_map_to_parent(&subpool, selection->indices, selection->index_count,
                              removal->indices + removal->index_count);
        removal->index_count += selection->index_count;
    }
    return TAKE(removal);
}
