// Refine: an ensemble of strategies filters the pool in several levels, and a last strategy selects
// from what remains. A level keeps the union of the batches that the ensemble selects from random
// samples of the previous level.
#include "al/selection/strategy.h"
#include "al/selection/subpool.h"
#include "core/base/sort.h"

// A level that keeps more candidates passes on a random sample of this size.
constexpr int MAX_LEVEL_SIZE = 10000;

typedef struct {
    int level_count;
    int batch_count;
    int first_sample_size;
    double sample_fraction;
    int member_count; // the ensemble is the first nested strategies
    const StrategyConfig *final_strategy;
} RefineOptions;

static const Option OPTIONS[] = {
    {.name = "strategies",
     .type = OPTION_NESTED,
     .default_value = "[\"random\", \"margin\", \"badge\", \"bait\", \"typiclust\", \"alfamix\", "
                      "\"dropquery\", \"maxherding\", \"uherding\"]",
     .help = "the ensemble that filters the pool"},
    {.name = "final",
     .type = OPTION_NESTED,
     .default_value = "\"uherding\"",
     .help = "the strategy that selects from the filtered pool"},
    {.name = "depth",
     .type = OPTION_INT,
     .default_value = "5",
     .help = "the number of filtering levels",
     .min = 0,
     .max = 100,
     .field = OPTION_FIELD(RefineOptions, level_count)},
    {.name = "batches",
     .type = OPTION_INT,
     .default_value = "100",
     .help = "of each level, divided equally among the strategies",
     .min = 1,
     .max = 10000,
     .field = OPTION_FIELD(RefineOptions, batch_count)},
    {.name = "sample",
     .type = OPTION_INT,
     .default_value = "5000",
     .help = "the number of candidates of a batch in the first level",
     .min = 1,
     .max = 1e9,
     .field = OPTION_FIELD(RefineOptions, first_sample_size)},
    {.name = "alpha",
     .type = OPTION_DOUBLE,
     .default_value = "0.4",
     .help = "the fraction of the previous level that is the candidates of a batch",
     .min = 0,
     .max = 1,
     .field = OPTION_FIELD(RefineOptions, sample_fraction)},
    {},
};

static bool parse_nested_options(StrategyConfig *config, StrategyParser parse, Error *error) {
    RefineOptions *options = config->options;
    const Json *user_members = json_get(config->json, "strategies");
    if (!json_is_array(user_members) || json_get_length(user_members) == 0) {
        return error_set_at_json(error, user_members,
                                 "\"strategies\" must be a list such as [\"margin\", \"badge\"]");
    }
    OWNED(Json) *resolved_members = json_create_array();
    JSON_EACH (user_member, user_members) {
        const StrategyConfig *member =
            strategy_config_add_nested(config, user_member, parse, error);
        if (!member) {
            return false;
        }
        json_append(resolved_members, json_copy(member->json));
    }
    options->member_count = config->nested_count;
    json_set(config->json, "strategies", TAKE(resolved_members));
    options->final_strategy =
        strategy_config_parse_nested(config, config->json, "final", parse, error);
    return options->final_strategy != nullptr;
}

typedef struct {
    const SelectionRequest *request;
    int *candidate_indices; // of the current level
    int candidate_count;
    PoolCache predictions; // all batches have one labeled set, so they share their trainings
} Filter;

static void filter_deinit(Filter *filter) {
    free(filter->candidate_indices);
    pool_cache_deinit(&filter->predictions);
}

// Runs `strategy` on the labeled rows and the first `sample_size` candidates.
static bool select_batch(Filter *filter, const StrategyConfig *strategy, int sample_size, Rng rng,
                         int *selected_indices, Error *error) {
    int budget = filter->request->budget;
    [[gnu::cleanup(subpool_deinit)]] Subpool subpool;
    subpool_init(&subpool, filter->request->pool, filter->candidate_indices, sample_size, true);
    subpool.predictions = &filter->predictions;
    SelectionRequest request = {
        .pool = &subpool.pool, .config = strategy, .budget = budget, .rng = rng};
    OWNED(Selection) *batch = strategy_select(&request, error);
    if (!batch) {
        return false;
    }
    subpool_map_to_parent(&subpool, batch->indices, budget, selected_indices);
    return true;
}

// Replaces the candidates by the union of the ensemble's batches.
static bool filter_candidates(Filter *filter, int sample_size, Rng level_rng, Error *error) {
    const SelectionRequest *request = filter->request;
    const RefineOptions *options = request->config->options;
    AUTO_FREE bool *is_kept = NEW(bool, request->pool->row_count);
    AUTO_FREE int *batch_indices = NEW(int, request->budget);
    int batch_count = MAX(options->batch_count / options->member_count, 1) * options->member_count;
    for (int batch = 0; batch < batch_count; batch++) {
        Rng rng = rng_derive_by_index(level_rng, batch);
        Rng sample_rng = rng_derive_by_name(rng, "sample");
        rng_sample(&sample_rng, filter->candidate_indices, filter->candidate_count, sample_size);
        const StrategyConfig *member = request->config->nested[batch % options->member_count];
        if (!select_batch(filter, member, sample_size, rng, batch_indices, error)) {
            return false;
        }
        for (int i = 0; i < request->budget; i++) {
            is_kept[batch_indices[i]] = true;
        }
    }
    int kept_count = 0;
    for (int row = 0; row < request->pool->row_count; row++) {
        if (is_kept[row]) {
            filter->candidate_indices[kept_count++] = row;
        }
    }
    filter->candidate_count = MIN(kept_count, MAX(MAX_LEVEL_SIZE, request->budget));
    rng_sample(&level_rng, filter->candidate_indices, kept_count, filter->candidate_count);
    return true;
}

static bool select_refine(const SelectionRequest *request, Selection *selection, Error *error) {
    const RefineOptions *options = request->config->options;
    const Pool *pool = request->pool;
    [[gnu::cleanup(filter_deinit)]] Filter filter = {
        .request = request,
        .candidate_indices = copy_ints(pool->unlabeled_indices, pool->unlabeled_count),
        .candidate_count = pool->unlabeled_count,
    };
    int sample_size = MIN(options->first_sample_size, filter.candidate_count);
    for (int level = 0; level < options->level_count; level++) {
        if (!filter_candidates(&filter, MAX(sample_size, request->budget),
                               rng_derive_by_index(request->rng, level), error)) {
            return false;
        }
        sample_size = (int)(options->sample_fraction * filter.candidate_count);
    }
    diagnostics_set_number(&selection->diagnostics, "filtered", filter.candidate_count);
    return select_batch(&filter, options->final_strategy, filter.candidate_count, request->rng,
                        selection->indices, error);
}

const Strategy REFINE_STRATEGY = {
    .name = "refine",
    .summary = "uherding on a pool that an ensemble of strategies has filtered",
    .options = OPTIONS,
    .options_bytes = sizeof(RefineOptions),
    .select = select_refine,
    .parse_nested_options = parse_nested_options,
};
