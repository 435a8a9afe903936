// A strategy that is another program. This layer does no I/O, so the pool's source runs it.
#include "al/strategies/external.h"

#include "al/selection/strategy.h"
#include "al/strategies/options.h"

static const Option OPTIONS[] = {
    {.name = "command",
     .type = OPTION_NESTED,
     .help = "the program and its arguments, as a list; the input directory is appended"},
    {.name = "needs",
     .type = OPTION_NESTED,
     .default_value = "[\"embeddings\"]",
     .help = "the arrays to write for it: embeddings, features, probs, passes"},
    DROPOUT_SAMPLES_OPTION(ExternalProgram),
    {},
};

const ExternalArray EXTERNAL_ARRAYS[] = {
    {.name = "embeddings", .input = INPUT_EMBEDDING},
    {.name = "features", .input = INPUT_FEATURES},
    {.name = "probs", .input = INPUT_PROBABILITIES},
    {.name = "passes", .input = INPUT_DROPOUT_SAMPLES},
};

static const ExternalArray *find_array(const char *name) {
    for (int i = 0; i < EXTERNAL_ARRAY_COUNT; i++) {
        if (string_equals(EXTERNAL_ARRAYS[i].name, name)) {
            return &EXTERNAL_ARRAYS[i];
        }
    }
    return nullptr;
}

// Returns false unless `names` is a list of array names.
static bool parse_inputs(const Json *names, unsigned *inputs) {
    if (!json_is_string_array(names)) {
        return false;
    }
    JSON_EACH (name, names) {
        const ExternalArray *array = find_array(json_as_string(name));
        if (!array) {
            return false;
        }
        *inputs |= array->input;
    }
    return true;
}

static bool parse_nested_options(StrategyConfig *config, StrategyParser, Error *error) {
    ExternalProgram *program = config->options;
    const Json *command = json_get(config->json, "command");
    if (!json_is_string_array(command) || json_get_length(command) == 0) {
        return error_set_at_json(error, command,
                                 "external needs a \"command\": a list of strings such as "
                                 "[\"python3\", \"mine.py\"], which is run without a shell");
    }
    program->arguments =
        ALLOCATION_LIST_NEW(&config->allocations, const char *, json_get_length(command));
    JSON_EACH (argument, command) {
        program->arguments[program->argument_count++] = json_as_string(argument);
    }
    const Json *array_names = json_get(config->json, "needs");
    if (!parse_inputs(array_names, &program->inputs)) {
        return error_set_at_json(
            error, array_names,
            "\"needs\" must be a list of \"embeddings\", \"features\", \"probs\" or \"passes\"");
    }
    return true;
}

static const ExternalProgram *get_program(const StrategyConfig *config) {
    return config->options;
}

static unsigned get_extra_inputs(const StrategyConfig *config) {
    return get_program(config)->inputs;
}

static bool select_by_program(const SelectionRequest *request, Selection *selection, Error *error) {
    return request->pool->source.run_program(request, selection->indices, error);
}

const Strategy EXTERNAL_STRATEGY = {
    .name = "external",
    .summary = "your own program, in any language",
    .required_inputs = INPUT_EXTERNAL_PROGRAM,
    .supports_cold_start = true,
    .options = OPTIONS,
    .options_bytes = sizeof(ExternalProgram),
    .select = select_by_program,
    .parse_nested_options = parse_nested_options,
    .get_extra_inputs = get_extra_inputs,
    .get_program = get_program,
};
