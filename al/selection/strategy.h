// The strategy interface. al/strategies/registry.h turns JSON into a StrategyConfig, and
// strategy_select runs it.
#pragma once

#include "al/algorithms/version.h"
#include "al/selection/pool.h"
#include "al/selection/selection.h"
#include "core/options/options.h"

// On larger pools, the strategies that compare all pairs of rows are approximate by default.
constexpr int MAX_EXACT_ROW_COUNT = 20'000;

typedef struct Strategy Strategy;
typedef struct StrategyConfig StrategyConfig;

// A strategy with validated options. It is immutable once parsed.
struct StrategyConfig {
    const Strategy *strategy;
    const char *label;       // the "label" option, or else the strategy's name
    int max_candidate_count; // the "candidates" option; 0 for no limit
    bool is_exact;           // the "exact" option
    void *options;           // the strategy's own struct, of `strategy->options_bytes`
    StrategyConfig **nested; // all that `options` refers to, in the order of `json`
    int nested_count;
    Json *json;                 // canonical, with defaults; has "label" only if the user set it
    AllocationList allocations; // owns `options` and the arrays that it refers to
};

struct [[gnu::designated_init]] SelectionRequest {
    const Pool *pool;
    const StrategyConfig *config;
    int budget;
    Rng rng;
    const StrategyState *previous_state; // of the preceding round's selection; or nullptr
    AllocationList *allocations;         // set by strategy_select, and released when it returns
};

// The size of one selection, for estimating its duration.
typedef struct [[gnu::designated_init]] {
    int labeled_count;
    int budget;
} SelectionWorkload;

// The options of a strategy that is another program.
typedef struct {
    const char **arguments; // the program and its arguments
    int argument_count;
    unsigned inputs;          // the StrategyInput flags of the arrays to write for it
    int dropout_sample_count; // for pool_get_dropout_sample_count
} ExternalProgram;

typedef StrategyConfig *(*StrategyParser)(const Json *user_options, Error *error);

// A row of the registry. Only `name`, `summary` and `select` are required.
struct [[gnu::designated_init]] Strategy {
    const char *name;
    const char *summary;
    unsigned required_inputs; // StrategyInput flags
    // Whether `select` handles a pool without a model, although it requires probabilities.
    bool supports_cold_start;
    // Whether it lists EXACT_OPTION, and obeys strategy_config_is_approximate.
    bool approximates_large_pools;
    const Option *options; // bound to `config->options`
    size_t options_bytes;
    // JSON text of the config that its paper describes, if that is not the default one.
    const char *published_config;
    const void *variant; // constant parameters of a `select` that several rows share

    // Writes `request->budget` >= 1 distinct candidates to `selection->indices`.
    bool (*select)(const SelectionRequest *request, Selection *selection, Error *error);
    // Validates the OPTION_NESTED options, and stores them in `config->options`.
    bool (*parse_nested_options)(StrategyConfig *config, StrategyParser parse, Error *error);
    // Inputs that depend on the options. Those of nested strategies are added automatically.
    unsigned (*get_extra_inputs)(const StrategyConfig *config);
    // The cost of its own trainings of the learner, in trainings on the whole labeled set. The
    // default is the sum over the nested strategies.
    double (*count_trainings)(const StrategyConfig *config, SelectionWorkload workload);
    // Raise the result whenever the same options can select other rows. The default is the sum over
    // the nested strategies, so 0 without any.
    int (*get_version)(const StrategyConfig *config);
    const ExternalProgram *(*get_program)(const StrategyConfig *config);
};

// Runs `request->config`, and validates the selected indices. A strategy that requires a model
// selects uniformly at random while the pool has none.
[[nodiscard]] Selection *strategy_select(const SelectionRequest *request, Error *error);
// For a strategy that delegates the whole budget to `config`. The random stream is the same, so the
// result is that of `config` run on its own.
[[nodiscard]] bool strategy_select_for_regime(const SelectionRequest *request, Regime regime,
                                              const StrategyConfig *config, Selection *selection,
                                              Error *error);
// Fails unless `indices` are `request->budget` distinct candidates.
[[nodiscard]] bool strategy_validate_indices(const SelectionRequest *request, const int *indices,
                                             Error *error);

void strategy_config_destroy(StrategyConfig *config);
DEFINE_CLEANUP(StrategyConfig, strategy_config_destroy)

// StrategyInput flags, including those of nested strategies.
unsigned strategy_config_get_inputs(const StrategyConfig *config);
// Whether it falls back to random selection on a pool without a model.
bool strategy_config_requires_model(const StrategyConfig *config);
// Whether it, or a strategy nested at any depth, is an external program.
bool strategy_config_runs_program(const StrategyConfig *config);
// nullptr unless the strategy itself is an external program.
const ExternalProgram *strategy_config_get_program(const StrategyConfig *config);
// Whether the strategy itself replaces its quadratic algorithm on a pool of `row_count`.
bool strategy_config_is_approximate(const StrategyConfig *config, int row_count);
int strategy_config_get_version(const StrategyConfig *config);
double strategy_config_count_trainings(const StrategyConfig *config, SelectionWorkload workload);

// A copy of `config->json`, with "label" appended if it is absent.
Json *strategy_config_to_json(const StrategyConfig *config);
// Extends a store key by the options other than the label, then by `hash_argument` of each argument
// of each external program, then by the algorithm version.
Hash strategy_config_extend_key(Hash key, const StrategyConfig *config,
                                Hash (*hash_argument)(Hash key, const char *argument));
// Changes `key` only if it, or a nested strategy, is approximate on a pool of `row_count`.
Hash strategy_config_extend_key_by_pool_size(Hash key, const StrategyConfig *config, int row_count);

// For `parse_nested_options`: parses `user_options`, and appends the result to `config->nested`.
[[nodiscard]] const StrategyConfig *strategy_config_add_nested(StrategyConfig *config,
                                                               const Json *user_options,
                                                               StrategyParser parse, Error *error);
// For `parse_nested_options`: parses `key` of `parent`, which is a part of `config->json`, and
// replaces it with its canonical form. `config` owns the result.
[[nodiscard]] const StrategyConfig *strategy_config_parse_nested(StrategyConfig *config,
                                                                 Json *parent, const char *key,
                                                                 StrategyParser parse,
                                                                 Error *error);
