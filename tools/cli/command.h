// A command: the tables that turn its arguments into a request struct, and the function that passes
// the request to a workflow and prints the result.
#pragma once

#include "tools/cli/flag.h"

// The flags that every command accepts.
typedef struct {
    bool prints_json;
    int thread_count; // 0 if the flag is absent
    bool is_quiet;
    bool shows_help;
    bool shows_version;
} GlobalOptions;

extern const Flag GLOBAL_FLAGS[];

typedef struct [[gnu::designated_init]] {
    const char *name;
    const char *summary;
    const char *example;
    // All are required. The last one may be a string array, which receives all remaining operands.
    const Flag *operands;
    const Flag *flags;
    size_t request_bytes; // the size of the struct that `operands` and `flags` refer to
    bool (*execute)(void *request, const GlobalOptions *options, Error *error);
} Command;

// The table of a command without operands, or without flags of its own.
extern const Flag NO_FLAGS[];

// Appends the operands' names as the usage line shows them: " MODEL IMAGES".
void command_append_operand_names(const Command *command, StringBuffer *text);
// tools/package/manual.sh and completion.bash parse this output.
void command_print_help(const Command *command);
