// The table of all strategies, and the parser of their options.
#pragma once

#include "al/selection/strategy.h"

extern const Strategy *const STRATEGIES[];
extern const int STRATEGY_COUNT;

// `user_options` is a strategy's name, or an object with a "name". Parsing `config->json` or
// strategy_config_to_json(config) gives an equivalent config.
[[nodiscard]] StrategyConfig *strategy_config_create(const Json *user_options, Error *error);
