#include "al/strategies/registry.h"

#include "al/strategies/options.h"

// To add a strategy, define a `const Strategy` in a file of this directory and add a row here.
// clang-format off
#define FOR_EACH_STRATEGY(ROW) \
    ROW(RANDOM_STRATEGY) \
    ROW(LEAST_CONFIDENCE_STRATEGY) \
    ROW(MARGIN_STRATEGY) \
    ROW(ENTROPY_STRATEGY) \
    ROW(DBAL_STRATEGY) \
    ROW(BALD_STRATEGY) \
    ROW(BATCHBALD_STRATEGY) \
    ROW(CORESET_STRATEGY) \
    ROW(BADGE_STRATEGY) \
    ROW(TYPICLUST_STRATEGY) \
    ROW(INVERSE_TYPICLUST_STRATEGY) \
    ROW(PROBCOVER_STRATEGY) \
    ROW(MAXHERDING_STRATEGY) \
    ROW(UHERDING_STRATEGY) \
    ROW(DCOM_STRATEGY) \
    ROW(BAIT_STRATEGY) \
    ROW(DROPQUERY_STRATEGY) \
    ROW(ALFAMIX_STRATEGY) \
    ROW(TCM_STRATEGY) \
    ROW(REFINE_STRATEGY) \
    ROW(MIX_STRATEGY) \
    ROW(MISAL_STRATEGY) \
    ROW(CENTROID_STRATEGY) \
    ROW(BORDER_STRATEGY) \
    ROW(HYBRID_STRATEGY) \
    ROW(GSCBS_ENTROPY_STRATEGY) \
    ROW(GSCBS_CONFIDENCE_STRATEGY) \
    ROW(LSCBS_ENTROPY_STRATEGY) \
    ROW(LSCBS_CONFIDENCE_STRATEGY) \
    ROW(BALANCED_STRATEGY) \
    ROW(AUTO_STRATEGY) \
    ROW(EXTERNAL_STRATEGY)
// clang-format on

#define DECLARE_STRATEGY(symbol) extern const Strategy symbol;
FOR_EACH_STRATEGY(DECLARE_STRATEGY)

#define STRATEGY_ADDRESS(symbol) &(symbol),
const Strategy *const STRATEGIES[] = {FOR_EACH_STRATEGY(STRATEGY_ADDRESS)};
const int STRATEGY_COUNT = sizeof STRATEGIES / sizeof(const Strategy *);

static const Option COMMON_OPTIONS[] = {
    {.name = "name", .type = OPTION_STRING, .help = "the strategy"},
    {.name = "label",
     .type = OPTION_STRING,
     .help = "its name in the results",
     .field = OPTION_FIELD(StrategyConfig, label)},
    {},
};

// Only for binding. A strategy accepts one of these by listing its macro in its own table.
static const Option SHARED_BINDINGS[] = {
    {.name = CANDIDATES_OPTION_NAME,
     .type = OPTION_INT,
     .field = OPTION_FIELD(StrategyConfig, max_candidate_count)},
    {.name = EXACT_OPTION_NAME,
     .type = OPTION_BOOL,
     .field = OPTION_FIELD(StrategyConfig, is_exact)},
    {},
};

StrategyConfig *strategy_config_create(const Json *user_options, Error *error) {
    OWNED(Json) *expanded = options_expand(user_options, "name", nullptr, "a strategy", error);
    if (!expanded) {
        return nullptr;
    }
    const Strategy *strategy = OPTIONS_FIND_POINTER(STRATEGIES, STRATEGY_COUNT,
                                                    json_get(expanded, "name"), "strategy", error);
    if (!strategy) {
        return nullptr;
    }
    Json *json = options_resolve(OPTION_TABLES(COMMON_OPTIONS, strategy->options), expanded,
                                 strategy->name, error);
    if (!json) {
        return nullptr;
    }

    OWNED(StrategyConfig) *config = NEW(StrategyConfig, 1);
    *config = (StrategyConfig){.strategy = strategy, .label = strategy->name, .json = json};
    options_bind(COMMON_OPTIONS, json, config);
    options_bind(SHARED_BINDINGS, json, config);
    if (strategy->options_bytes > 0) {
        config->options = ALLOCATION_LIST_NEW(&config->allocations, char, strategy->options_bytes);
        options_bind(strategy->options, json, config->options);
    }
    if (strategy->parse_nested_options &&
        !strategy->parse_nested_options(config, strategy_config_create, error)) {
        return nullptr;
    }
    return TAKE(config);
}
