#include "experiments/selection/round.h"

#include "al/selection/removal.h"
#include "core/base/context.h"
#include "core/base/progress.h"
#include "experiments/selection/external.h"

static void set_candidates(Pool *pool, const RoundRequest *request, AllocationList *allocations) {
    AUTO_FREE bool *is_excluded = NEW(bool, pool->row_count);
    for (int i = 0; i < pool->labeled_count; i++) {
        is_excluded[pool->labeled_indices[i]] = true;
    }
    for (int i = 0; i < request->excluded_count; i++) {
        is_excluded[request->excluded_indices[i]] = true;
    }
    int *candidate_indices = ALLOCATION_LIST_NEW(allocations, int, pool->row_count);
    int candidate_count = 0;
    for (int row = 0; row < pool->row_count; row++) {
        if (!is_excluded[row]) {
            candidate_indices[candidate_count++] = row;
        }
    }
    pool->unlabeled_indices = candidate_indices;
    pool->unlabeled_count = candidate_count;
}

// Row order is often class order, in which the last labeled rows would be a biased sample.
static void shuffle_labeled_rows(Pool *pool, AllocationList *allocations) {
    AUTO_FREE int *order = NEW(int, pool->labeled_count);
    Rng rng = rng_derive_by_name(pool->rng, "order");
    rng_fill_permutation(&rng, order, pool->labeled_count);
    int *row_indices = ALLOCATION_LIST_NEW(allocations, int, pool->labeled_count);
    int *labels = ALLOCATION_LIST_NEW(allocations, int, pool->labeled_count);
    for (int i = 0; i < pool->labeled_count; i++) {
        row_indices[i] = pool->labeled_indices[order[i]];
        labels[i] = pool->labels[order[i]];
    }
    pool->labeled_indices = row_indices;
    pool->labels = labels;
}

Selection *select_round_batch(RoundPool round_pool, const RoundRequest *request, Error *error) {
    if (!context_check_not_canceled(error)) {
        return nullptr;
    }
    if (round_pool.learner && !round_check_inputs(request->strategy, round_pool.learner, error)) {
        return nullptr;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Rng seed_rng = rng_create(round_pool.seed);
    Pool pool = round_pool.pool;
    pool.rng = rng_derive_by_name(seed_rng, "pool view");
    pool.source.run_program = external_run_program;
    set_candidates(&pool, request, &allocations);
    if (request->is_label_order_unknown) {
        shuffle_labeled_rows(&pool, &allocations);
    }
    SelectionRequest selection_request = {
        .pool = &pool,
        .config = request->strategy,
        .budget = request->budget,
        .rng = rng_derive_by_index(rng_derive_by_name(seed_rng, "query"), request->round_number),
        .previous_state = request->previous_state,
    };
    if (request->removed_fraction > 0) {
        return removal_select(&selection_request, request->removed_fraction, error);
    }
    return strategy_select(&selection_request, error);
}

bool round_check_inputs(const StrategyConfig *strategy, const LearnerConfig *learner,
                        Error *error) {
    bool requires_dropout = strategy_config_get_inputs(strategy) & INPUT_DISTINCT_DROPOUT_SAMPLES;
    if (requires_dropout && learner_config_get_dropout_rate(learner) == 0) {
        return error_set_invalid_input(error, "%s needs a learner with a dropout above 0",
                                       strategy->strategy->name);
    }
    return true;
}

unsigned round_get_required_inputs(const StrategyConfig *strategy, const LearnerConfig *learner) {
    unsigned inputs = strategy_config_get_inputs(strategy);
    if (inputs & INPUTS_FROM_LEARNER) {
        inputs |= learner->learner->required_inputs;
    }
    return inputs;
}

// An external strategy changes when its script does.
static Hash extend_key_by_file(Hash key, const char *argument) {
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    Error ignored_error; // most arguments name no file
    if (!file_map(argument, &content, &ignored_error)) {
        return key;
    }
    return hash_bytes(key, content.data, content.size);
}

Hash round_extend_key_by_strategy(Hash key, const StrategyConfig *strategy) {
    return strategy_config_extend_key(key, strategy, extend_key_by_file);
}

void round_log_diagnostics(const Selection *selection) {
    int candidate_cap = selection_find_candidate_cap(selection);
    if (candidate_cap > 0) {
        log_info("picked among a random sample of %d candidates", candidate_cap);
    }
    if (selection_has_random_fallback(selection)) {
        log_warning("picked at %s", RANDOM_FALLBACK_MESSAGE);
    }
}
