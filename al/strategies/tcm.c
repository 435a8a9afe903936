// TCM: TypiClust for the first rounds, and margin sampling afterwards. The round follows from the
// labeled count, so `select` and `query` need no history.
#include "al/selection/strategy.h"

typedef struct {
    int round_count;
    const StrategyConfig *low_strategy;
    const StrategyConfig *high_strategy;
} TcmOptions;

static const Option OPTIONS[] = {
    {.name = "rounds",
     .type = OPTION_INT,
     .default_value = "3",
     .help = "the low strategy selects while the labelled count is at most this many budgets",
     .min = 0,
     .max = 1e6,
     .field = OPTION_FIELD(TcmOptions, round_count)},
    {.name = "low",
     .type = OPTION_NESTED,
     .default_value = "\"typiclust\"",
     .help = "the strategy of the first rounds"},
    {.name = "high",
     .type = OPTION_NESTED,
     .default_value = "\"margin\"",
     .help = "the strategy of the later rounds"},
    {},
};

static bool parse_nested_options(StrategyConfig *config, StrategyParser parse, Error *error) {
    TcmOptions *options = config->options;
    options->low_strategy = strategy_config_parse_nested(config, config->json, "low", parse, error);
    if (!options->low_strategy) {
        return false;
    }
    options->high_strategy =
        strategy_config_parse_nested(config, config->json, "high", parse, error);
    return options->high_strategy != nullptr;
}

static bool select_tcm(const SelectionRequest *request, Selection *selection, Error *error) {
    const TcmOptions *options = request->config->options;
    const Pool *pool = request->pool;
    bool is_low =
        pool->labeled_count <= (int64_t)options->round_count * request->budget || !pool->has_model;
    return strategy_select_for_regime(request, is_low ? REGIME_LOW : REGIME_HIGH,
                                      is_low ? options->low_strategy : options->high_strategy,
                                      selection, error);
}

const Strategy TCM_STRATEGY = {
    .name = "tcm",
    .summary = "typiclust in the first rounds, and then margin",
    .options = OPTIONS,
    .options_bytes = sizeof(TcmOptions),
    .select = select_tcm,
    .parse_nested_options = parse_nested_options,
};
