// The properties of a configured strategy, with the defaults of the optional Strategy callbacks.
#include "al/selection/strategy.h"

// Raise it whenever an approximate algorithm can select other rows.
static constexpr int APPROXIMATION_VERSION = 1;

void strategy_config_destroy(StrategyConfig *config) {
    if (!config) {
        return;
    }
    for (int i = 0; i < config->nested_count; i++) {
        strategy_config_destroy(config->nested[i]);
    }
    free(config->nested);
    allocation_list_deinit(&config->allocations);
    json_destroy(config->json);
    free(config);
}

const StrategyConfig *strategy_config_add_nested(StrategyConfig *config, const Json *user_options,
                                                 StrategyParser parse, Error *error) {
    StrategyConfig *nested = parse(user_options, error);
    if (!nested) {
        return nullptr;
    }
    config->nested = memory_grow(config->nested, config->nested_count, sizeof(StrategyConfig *));
    config->nested[config->nested_count++] = nested;
    return nested;
}

const StrategyConfig *strategy_config_parse_nested(StrategyConfig *config, Json *parent,
                                                   const char *key, StrategyParser parse,
                                                   Error *error) {
    const StrategyConfig *nested =
        strategy_config_add_nested(config, json_get(parent, key), parse, error);
    if (nested) {
        json_set(parent, key, json_copy(nested->json));
    }
    return nested;
}

unsigned strategy_config_get_inputs(const StrategyConfig *config) {
    unsigned inputs = config->strategy->required_inputs;
    if (config->strategy->get_extra_inputs) {
        inputs |= config->strategy->get_extra_inputs(config);
    }
    for (int i = 0; i < config->nested_count; i++) {
        inputs |= strategy_config_get_inputs(config->nested[i]);
    }
    return inputs;
}

bool strategy_config_requires_model(const StrategyConfig *config) {
    const Strategy *strategy = config->strategy;
    bool uses_predictions =
        strategy->required_inputs & (INPUT_PROBABILITIES | INPUT_DROPOUT_SAMPLES | INPUT_HEAD);
    return uses_predictions && !strategy->supports_cold_start;
}

bool strategy_config_runs_program(const StrategyConfig *config) {
    return strategy_config_get_inputs(config) & INPUT_EXTERNAL_PROGRAM;
}

const ExternalProgram *strategy_config_get_program(const StrategyConfig *config) {
    return config->strategy->get_program ? config->strategy->get_program(config) : nullptr;
}

bool strategy_config_is_approximate(const StrategyConfig *config, int row_count) {
    return config->strategy->approximates_large_pools && !config->is_exact &&
           row_count > MAX_EXACT_ROW_COUNT;
}

int strategy_config_get_version(const StrategyConfig *config) {
    if (config->strategy->get_version) {
        return config->strategy->get_version(config);
    }
    int version = 0;
    for (int i = 0; i < config->nested_count; i++) {
        version += strategy_config_get_version(config->nested[i]);
    }
    return version;
}

double strategy_config_count_trainings(const StrategyConfig *config, SelectionWorkload workload) {
    if (config->strategy->count_trainings) {
        return config->strategy->count_trainings(config, workload);
    }
    double training_count = 0;
    for (int i = 0; i < config->nested_count; i++) {
        training_count += strategy_config_count_trainings(config->nested[i], workload);
    }
    return training_count;
}

Json *strategy_config_to_json(const StrategyConfig *config) {
    Json *json = json_copy(config->json);
    if (!json_get(json, "label")) {
        json_add_string(json, "label", config->label);
    }
    return json;
}

static Hash hash_program_arguments(Hash key, const StrategyConfig *config,
                                   Hash (*hash_argument)(Hash key, const char *argument)) {
    const ExternalProgram *program = strategy_config_get_program(config);
    for (int i = 0; program && i < program->argument_count; i++) {
        key = hash_argument(key, program->arguments[i]);
    }
    for (int i = 0; i < config->nested_count; i++) {
        key = hash_program_arguments(key, config->nested[i], hash_argument);
    }
    return key;
}

Hash strategy_config_extend_key(Hash key, const StrategyConfig *config,
                                Hash (*hash_argument)(Hash key, const char *argument)) {
    OWNED(Json) *options = json_copy(config->json);
    json_remove(options, "label");
    key = hash_json(key, options);
    key = hash_program_arguments(key, config, hash_argument);
    return hash_algorithm_version(key, strategy_config_get_version(config));
}

Hash strategy_config_extend_key_by_pool_size(Hash key, const StrategyConfig *config,
                                             int row_count) {
    if (strategy_config_is_approximate(config, row_count)) {
        key = hash_algorithm_version(hash_string(key, "approximate"), APPROXIMATION_VERSION);
    }
    for (int i = 0; i < config->nested_count; i++) {
        key = strategy_config_extend_key_by_pool_size(key, config->nested[i], row_count);
    }
    return key;
}
