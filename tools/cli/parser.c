#include "tools/cli/parser.h"

// A flag of either table, and the struct that receives its value.
typedef struct {
    const Flag *flag;
    void *target;
    bool is_present;
} FlagBinding;

typedef struct {
    const Command *command;
    ParsedArguments *arguments;
    int argc;
    char **argv;
    int next_index; // into argv
    FlagBinding *bindings;
    int binding_count;
    const FlagBinding *last_binding; // of the most recent flag in argv
    const Flag *next_operand;        // the table's terminator once no more operands are accepted
    bool has_array_operand_value;
    const char *surplus_operand; // the first one
} Parser;

static void bind_flags(Parser *parser, const Flag *table, void *target) {
    for (const Flag *flag = table; flag->name; flag++) {
        GROW_ARRAY(parser->bindings, parser->binding_count);
        parser->bindings[parser->binding_count] = (FlagBinding){.flag = flag, .target = target};
        parser->binding_count++;
    }
}

static void parser_deinit(Parser *parser) {
    free(parser->bindings);
}

static FlagBinding *find_binding(const Parser *parser, const char *name, Error *error) {
    Suggestion suggestion = {.input = name};
    for (int i = 0; i < parser->binding_count; i++) {
        if (string_equals(parser->bindings[i].flag->name, name)) {
            return &parser->bindings[i];
        }
        suggestion_add_candidate(&suggestion, parser->bindings[i].flag->name);
    }
    error_set(error, ERROR_INVALID_INPUT, "%s has no flag --%s; the nearest is --%s",
              parser->command->name, name, suggestion.nearest_name);
    return nullptr;
}

static bool store_value(const Parser *parser, const FlagBinding *binding, const char *text,
                        Error *error) {
    return flag_store_value(binding->flag, text, binding->target, &parser->arguments->allocations,
                            error);
}

// Returns nullptr if argv has ended or continues with a flag.
static const char *consume_value(Parser *parser) {
    if (parser->next_index == parser->argc) {
        return nullptr;
    }
    const char *value = parser->argv[parser->next_index];
    if (string_starts_with(value, "--")) {
        return nullptr;
    }
    parser->next_index++;
    return value;
}

// Parses "--name", "--name=value" or "--name value".
static bool parse_flag(Parser *parser, const char *argument, Error *error) {
    const char *text = string_equals(argument, "-h") ? "help" : argument + strspn(argument, "-");
    int name_length = (int)strcspn(text, "=");
    AUTO_FREE char *name = string_format("%.*s", name_length, text);
    FlagBinding *binding = find_binding(parser, name, error);
    if (!binding) {
        return false;
    }
    const Flag *flag = binding->flag;
    bool is_repeated = binding->is_present;
    bool has_inline_value = text[name_length] == '=';
    binding->is_present = true;
    parser->last_binding = binding;
    if (flag->field.type == FLAG_TYPE_SWITCH) {
        if (has_inline_value) {
            return error_set_invalid_input(error, "--%s takes no value", name);
        }
        return store_value(parser, binding, "", error);
    }
    const char *value = has_inline_value ? text + name_length + 1 : consume_value(parser);
    if (!value || !*value) {
        return error_set_invalid_input(error, "--%s needs a value: --%s=%s", name, name,
                                       flag->value_name);
    }
    if (is_repeated && flag->field.type != FLAG_TYPE_STRING_ARRAY) {
        return error_set_invalid_input(error, "--%s is given twice", name);
    }
    return store_value(parser, binding, value, error);
}

static bool parse_operand(Parser *parser, const char *argument, Error *error) {
    const Flag *operand = parser->next_operand;
    if (operand->name) {
        if (operand->field.type == FLAG_TYPE_STRING_ARRAY) {
            parser->has_array_operand_value = true;
        } else {
            parser->next_operand++;
        }
        return flag_store_value(operand, argument, parser->arguments->request,
                                &parser->arguments->allocations, error);
    }
    if (parser->last_binding && parser->last_binding->flag->accepts_multiple_values) {
        return store_value(parser, parser->last_binding, argument, error);
    }
    if (!parser->surplus_operand) {
        parser->surplus_operand = argument;
    }
    return true;
}

static bool parse_argv(Parser *parser, Error *error) {
    bool accepts_flags = true;
    while (parser->next_index < parser->argc) {
        const char *argument = parser->argv[parser->next_index];
        parser->next_index++;
        bool is_flag = accepts_flags && argument[0] == '-' && argument[1] != '\0';
        if (!is_flag) {
            if (!parse_operand(parser, argument, error)) {
                return false;
            }
        } else if (string_equals(argument, "--")) {
            accepts_flags = false;
        } else if (!parse_flag(parser, argument, error)) {
            return false;
        }
    }
    return true;
}

static bool check_operand_count(const Parser *parser, Error *error) {
    const Command *command = parser->command;
    if (parser->surplus_operand) {
        return error_set_invalid_input(error, "%s does not take the operand \"%s\"; example: %s",
                                       command->name, parser->surplus_operand, command->example);
    }
    if (parser->next_operand->name && !parser->has_array_operand_value) {
        [[gnu::cleanup(string_buffer_deinit)]] StringBuffer names = {};
        command_append_operand_names(command, &names);
        return error_set_invalid_input(error, "%s needs%s, as in: %s", command->name, names.data,
                                       command->example);
    }
    return true;
}

static bool complete_absent_flags(const Parser *parser, Error *error) {
    for (int i = 0; i < parser->binding_count; i++) {
        const FlagBinding *binding = &parser->bindings[i];
        const Flag *flag = binding->flag;
        if (binding->is_present) {
            continue;
        }
        if (flag->is_required) {
            return error_set_invalid_input(error, "%s needs --%s %s, as in: %s",
                                           parser->command->name, flag->name, flag->value_name,
                                           parser->command->example);
        }
        if (flag->default_value && !store_value(parser, binding, flag->default_value, error)) {
            return false;
        }
    }
    return true;
}

static bool parse_arguments(Parser *parser, Error *error) {
    if (!parse_argv(parser, error)) {
        return false;
    }
    const GlobalOptions *options = &parser->arguments->options;
    if (options->shows_help || options->shows_version) {
        return true;
    }
    return check_operand_count(parser, error) && complete_absent_flags(parser, error);
}

bool parsed_arguments_init(ParsedArguments *arguments, const Command *command, int argc,
                           char **argv, Error *error) {
    *arguments = (ParsedArguments){};
    arguments->request = ALLOCATION_LIST_NEW(&arguments->allocations, char, command->request_bytes);
    [[gnu::cleanup(parser_deinit)]] Parser parser = {
        .command = command,
        .arguments = arguments,
        .argc = argc,
        .argv = argv,
        .next_operand = command->operands,
    };
    bind_flags(&parser, command->flags, arguments->request);
    bind_flags(&parser, GLOBAL_FLAGS, &arguments->options);
    if (!parse_arguments(&parser, error)) {
        parsed_arguments_deinit(arguments);
        return false;
    }
    return true;
}

void parsed_arguments_deinit(ParsedArguments *arguments) {
    allocation_list_deinit(&arguments->allocations);
    *arguments = (ParsedArguments){};
}
