// Parses a command's arguments according to its tables.
#pragma once

#include "tools/cli/command.h"

typedef struct {
    GlobalOptions options;
    void *request; // the command's request struct, whose strings borrow from argv
    AllocationList allocations;
} ParsedArguments;

// `argv` starts after the command's name. Required flags and operands may be absent if the help or
// the version is requested.
[[nodiscard]] bool parsed_arguments_init(ParsedArguments *arguments, const Command *command,
                                         int argc, char **argv, Error *error);
void parsed_arguments_deinit(ParsedArguments *arguments);
