// Running a strategy: the candidate cap, the random fallback, and validation of the result.
#include "al/selection/strategy.h"

#include "al/selection/primitives.h"
#include "al/selection/subpool.h"
#include "core/base/context.h"

static Selection *select_from_candidate_sample(const SelectionRequest *request, int candidate_count,
                                               Error *error) {
    AUTO_FREE int *candidate_indices = NEW(int, candidate_count);
    select_uniformly(request->pool, rng_derive_by_name(request->rng, "candidates"), candidate_count,
                     candidate_indices);
    [[gnu::cleanup(subpool_deinit)]] Subpool subpool;
    subpool_init(&subpool, request->pool, candidate_indices, candidate_count, true);
    SelectionRequest subpool_request = *request;
    subpool_request.pool = &subpool.pool;
    Selection *selection = strategy_select(&subpool_request, error);
    if (!selection) {
        return nullptr;
    }
    subpool_map_to_parent(&subpool, selection->indices, selection->index_count, selection->indices);
    selection->diagnostics.candidate_cap = candidate_count;
    return selection;
}

bool strategy_validate_indices(const SelectionRequest *request, const int *indices, Error *error) {
    const Pool *pool = request->pool;
    const char *name = request->config->strategy->name;
    const bool *is_candidate = pool_create_candidate_mask(pool, request->allocations);
    bool *is_selected = ALLOCATION_LIST_NEW(request->allocations, bool, pool->row_count);
    for (int i = 0; i < request->budget; i++) {
        int row_index = indices[i];
        if (row_index < 0 || row_index >= pool->row_count) {
            return error_set_invalid_input(error,
                                           "%s selected row %d, and the rows run from 0 to %d",
                                           name, row_index, pool->row_count - 1);
        }
        if (is_selected[row_index]) {
            return error_set_invalid_input(
                error, "%s selected row %d, which is already among its picks", name, row_index);
        }
        if (!is_candidate[row_index]) {
            return error_set_invalid_input(error, "%s selected row %d, which is not unlabelled",
                                           name, row_index);
        }
        is_selected[row_index] = true;
    }
    return true;
}

Selection *strategy_select(const SelectionRequest *request, Error *error) {
    const Pool *pool = request->pool;
    const StrategyConfig *config = request->config;
    if (request->budget > pool->unlabeled_count) {
        error_set(error, ERROR_INVALID_INPUT, "the budget is %d, but only %d are unlabelled",
                  request->budget, pool->unlabeled_count);
        return nullptr;
    }
    if (!context_check_not_canceled(error)) {
        return nullptr;
    }
    if (request->budget == 0) {
        return selection_create(0);
    }
    int candidate_cap = MAX(config->max_candidate_count, request->budget);
    if (config->max_candidate_count > 0 && candidate_cap < pool->unlabeled_count) {
        return select_from_candidate_sample(request, candidate_cap, error);
    }

    OWNED(Selection) *selection = selection_create(request->budget);
    bool has_model =
        config->strategy->required_inputs & INPUT_HEAD ? pool->has_head : pool->has_model;
    if (strategy_config_requires_model(config) && !has_model) {
        select_uniformly(pool, request->rng, request->budget, selection->indices);
        selection->diagnostics.used_random_fallback = true;
        return TAKE(selection);
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    SelectionRequest strategy_request = *request;
    strategy_request.allocations = &allocations;
    if (!config->strategy->select(&strategy_request, selection, error) ||
        !strategy_validate_indices(&strategy_request, selection->indices, error)) {
        return nullptr;
    }
    return TAKE(selection);
}

bool strategy_select_for_regime(const SelectionRequest *request, Regime regime,
                                const StrategyConfig *config, Selection *selection, Error *error) {
    // A change of regime changes the strategy, which invalidates the state.
    const StrategyState *state = request->previous_state;
    bool has_inner_state = state && state->regime == regime && state->inner;
    SelectionRequest inner_request = *request;
    inner_request.config = config;
    inner_request.previous_state = has_inner_state ? &state->inner->state : nullptr;
    Selection *inner = strategy_select(&inner_request, error);
    if (!inner) {
        return false;
    }
    selection->state.regime = regime;
    selection->state.inner = inner;
    memcpy(selection->indices, inner->indices, inner->index_count * sizeof(int));
    return true;
}
