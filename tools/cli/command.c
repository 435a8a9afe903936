#include "tools/cli/command.h"

#include <stdio.h>

#include "core/base/cpu.h"

// Of a flag's name and placeholder in the help.
constexpr int FLAG_COLUMN_WIDTH = 20;

const Flag GLOBAL_FLAGS[] = {
    {.name = "json",
     .help = "print the result as JSON",
     .field = FLAG_FIELD(GlobalOptions, prints_json)},
    {.name = "threads",
     .value_name = "N",
     .help = "the thread count (default: $OMP_NUM_THREADS, else all cores)",
     .field = FLAG_FIELD(GlobalOptions, thread_count),
     .min = 1,
     .max = CPU_MAX_THREAD_COUNT},
    {.name = "quiet", .help = "show no progress", .field = FLAG_FIELD(GlobalOptions, is_quiet)},
    {.name = "help", .help = "show this help", .field = FLAG_FIELD(GlobalOptions, shows_help)},
    {.name = "version",
     .help = "show the version",
     .field = FLAG_FIELD(GlobalOptions, shows_version)},
    {},
};

const Flag NO_FLAGS[] = {{}};

void command_append_operand_names(const Command *command, StringBuffer *text) {
    for (const Flag *operand = command->operands; operand->name; operand++) {
        bool is_array = operand->field.type == FLAG_TYPE_STRING_ARRAY;
        string_buffer_append_format(text, " %s%s", operand->name, is_array ? "..." : "");
    }
}

static void print_usage_line(const Command *command) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer line = {};
    string_buffer_append_format(&line, "Usage: alba %s", command->name);
    command_append_operand_names(command, &line);
    for (const Flag *flag = command->flags; flag->name; flag++) {
        if (flag->is_required) {
            string_buffer_append_format(&line, " --%s %s", flag->name, flag->value_name);
        }
    }
    printf("%s [flags]\n", line.data);
}

static void print_flags(const Flag *table) {
    for (const Flag *flag = table; flag->name; flag++) {
        printf("  --%s %-*s %s", flag->name, FLAG_COLUMN_WIDTH - (int)strlen(flag->name),
               flag->value_name ? flag->value_name : "", flag->help);
        if (flag->choices) {
            printf(": %s", flag->choices);
        }
        if (flag->default_value) {
            printf(" (default: %s)", flag->default_value);
        }
        putchar('\n');
    }
}

void command_print_help(const Command *command) {
    print_usage_line(command);
    printf("\n%s.\n\n", command->summary);
    print_flags(command->flags);
    print_flags(GLOBAL_FLAGS);
    printf("\nExample:\n  %s\n", command->example);
}
