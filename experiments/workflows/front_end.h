// What the workflows' callers share about the alba program: how it is started, where its bundled
// configs are, and how a message spells its flags and commands.
#pragma once

#include "experiments/workflows/arguments.h"

// How the program is started again, as a worker or to write the report. A prefix is followed by
// its value, within one argument.
typedef struct [[gnu::designated_init]] {
    const char *program_path; // nullptr if it is unknown
    const char *run_command;
    const char *report_command;
    const char *output_directory_prefix;
    const char *data_directory_prefix;
    const char *stage_prefix;
    const char *thread_count_prefix;
    const char *shard_prefix;
    const char *extra_worker_argument; // may be nullptr
} FrontEnd;

// Borrows `program_path`.
FrontEnd front_end_init(const char *program_path, bool are_workers_quiet);

// Those of an installation, and of the source tree around a build directory. `allocations` owns the
// result, which is empty if `program_path` is nullptr.
StringArray front_end_list_config_directories(const char *program_path,
                                              AllocationList *allocations);

typedef enum {
    PARAMETERS_AS_FLAGS, // --file-column
    PARAMETERS_AS_NAMES, // `file_column`; within a command they remain flags
} ParameterStyle;

typedef struct {
    char text[4096];
} RenderedMessage;

// Replaces the marks of PARAMETER_NAME and OPERATION_NAME. It does not allocate.
RenderedMessage front_end_render_message(const char *message, ParameterStyle style);
