// The command line of a worker: a process that calls experiment_run_shard for one shard.
#pragma once

#include "experiments/runner/schedule.h"

// The front end supplies its own spelling. A worker is started as
//   arguments... <stage_prefix>NAME CONFIG_PATH [<threads_prefix>N] <shard_prefix>I/N
typedef struct [[gnu::designated_init]] {
    // The program and the arguments that name the data and output directories; ends with nullptr.
    const char *const *arguments;
    const char *stage_prefix;
    const char *threads_prefix;
    const char *shard_prefix; // needs no quoting in a shell
} WorkerCommand;

// An argv that owns its strings. Starts as {}; `items` ends with nullptr once it has an argument.
typedef struct {
    char **items;
    int item_count;
} ArgumentList;

void argument_list_add(ArgumentList *list, const char *format, ...) PRINTF_LIKE(2);
// `arguments` ends with nullptr.
void argument_list_add_all(ArgumentList *list, const char *const *arguments);
// Prefixes a relative path with "./", so that it cannot be parsed as an option.
void argument_list_add_path(ArgumentList *list, const char *path);
void argument_list_deinit(ArgumentList *list);

// Writes a copy of the config that a later run in the same directory cannot change while workers
// read it. The caller frees the returned path.
[[nodiscard]] char *worker_write_config(const Experiment *experiment, Error *error);
// All arguments but the shard's. A `thread_count` of 0 is omitted.
ArgumentList worker_create_arguments(const WorkerCommand *command, const char *config_path,
                                     Stage stage, int thread_count);
