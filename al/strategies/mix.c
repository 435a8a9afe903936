// Splits the budget among other strategies, and selects the remainder at random (MiSAL, Figure 4).
#include <math.h>

#include "al/selection/primitives.h"
#include "al/selection/strategy.h"

typedef struct {
    const StrategyConfig *strategy;
    double fraction; // of the budget
} MixPart;

typedef struct {
    MixPart *parts;
    int part_count;
} MixOptions;

static const Option OPTIONS[] = {
    {.name = "parts",
     .type = OPTION_NESTED,
     .default_value = "[{\"strategy\": \"typiclust\", \"share\": 0.5}, {\"strategy\": \"margin\", "
                      "\"share\": 0.5}]",
     .help = "each selects from the candidates that earlier parts left; the remainder is random"},
    {},
};

static const Option PART_OPTIONS[] = {
    {.name = "strategy",
     .type = OPTION_NESTED,
     .default_value = "\"random\"",
     .help = "a name or an object"},
    {.name = "share",
     .type = OPTION_DOUBLE,
     .default_value = "0",
     .help = "the fraction of the budget",
     .min = 0,
     .max = 1,
     .field = OPTION_FIELD(MixPart, fraction)},
    {},
};

static bool parse_nested_options(StrategyConfig *config, StrategyParser parse, Error *error) {
    const Json *user_parts = json_get(config->json, "parts");
    if (!json_is_array(user_parts)) {
        return error_set_at_json(
            error, user_parts,
            "\"parts\" must be a list such as [{\"strategy\": \"margin\", \"share\": 0.5}]");
    }
    MixOptions *options = config->options;
    options->parts =
        ALLOCATION_LIST_NEW(&config->allocations, MixPart, json_get_length(user_parts));
    OWNED(Json) *resolved_parts = json_create_array();
    double fraction_sum = 0;
    JSON_EACH (user_part, user_parts) {
        Json *resolved_part =
            options_resolve(OPTION_TABLES(PART_OPTIONS), user_part, "a part of mix", error);
        if (!resolved_part) {
            return false;
        }
        json_append(resolved_parts, resolved_part);
        MixPart *part = &options->parts[options->part_count++];
        options_bind(PART_OPTIONS, resolved_part, part);
        part->strategy =
            strategy_config_parse_nested(config, resolved_part, "strategy", parse, error);
        if (!part->strategy) {
            return false;
        }
        fraction_sum += part->fraction;
    }
    if (fraction_sum > 1 + 1e-9) {
        return error_set_at_json(
            error, user_parts,
            "the shares of mix add up to %g; they are fractions, and may add up to 1 at most",
            fraction_sum);
    }
    json_set(config->json, "parts", TAKE(resolved_parts));
    return true;
}

static int get_version(const StrategyConfig *config) {
    const MixOptions *options = config->options;
    int version = 0;
    for (int i = 0; i < options->part_count; i++) {
        if (options->parts[i].fraction > 0) {
            version += strategy_config_get_version(options->parts[i].strategy);
        }
    }
    return version;
}

static const StrategyState *get_part_state(const StrategyState *state, int part_index) {
    if (!state || part_index >= state->part_count) {
        return nullptr;
    }
    return &state->parts[part_index]->state;
}

static bool select_mix(const SelectionRequest *request, Selection *selection, Error *error) {
    const MixOptions *options = request->config->options;
    Pool pool = *request->pool;
    StrategyState *state = &selection->state;
    state->parts = NEW(Selection *, options->part_count);
    Rng rng = request->rng;
    int selected_count = 0;
    double cumulative_fraction = 0;
    for (int i = 0; i < options->part_count; i++) {
        cumulative_fraction += options->parts[i].fraction;
        int target_count = (int)fmin(round(cumulative_fraction * request->budget), request->budget);
        SelectionRequest part_request = {
            .pool = &pool,
            .config = options->parts[i].strategy,
            .budget = target_count - selected_count,
            .rng = rng,
            .previous_state = get_part_state(request->previous_state, i),
        };
        Selection *part = strategy_select(&part_request, error);
        if (!part) {
            return false;
        }
        state->parts[state->part_count++] = part;
        memcpy(selection->indices + selected_count, part->indices, part->index_count * sizeof(int));
        selected_count += part->index_count;
        pool_remove_candidates(&pool, part->indices, part->index_count, request->allocations);
        rng = rng_derive_by_index(request->rng, i + 1);
    }
    select_uniformly(&pool, rng, request->budget - selected_count,
                     selection->indices + selected_count);
    return true;
}

const Strategy MIX_STRATEGY = {
    .name = "mix",
    .summary = "fractions of the budget from other strategies",
    .supports_cold_start = true,
    .options = OPTIONS,
    .options_bytes = sizeof(MixOptions),
    .select = select_mix,
    .parse_nested_options = parse_nested_options,
    .get_version = get_version,
};
