// Running other programs, never through a shell. Each `argv` ends with nullptr.
#pragma once

#include <sys/types.h>

#include "core/base/string_buffer.h"
#include "core/os/affinity.h"

constexpr int EXIT_INVALID_INPUT = 2;

// Starts a program on the CPUs of `affinity`, with empty standard input, and `output_descriptor` as
// its standard output. It receives SIGTERM if this process dies.
[[nodiscard]] bool process_start(char *const *argv, const cpu_set_t *affinity,
                                 int output_descriptor, pid_t *pid, Error *error);
// Fails unless the exit status is 0; EXIT_INVALID_INPUT gives ERROR_INVALID_INPUT. `name` stands
// for the process in messages. If the context is canceled, the process is killed.
[[nodiscard]] bool process_wait(pid_t pid, const char *name, Error *error);
// Runs a program to completion, and collects up to 256 MB of its standard output. On success, the
// caller owns `output`.
[[nodiscard]] bool process_capture_output(char *const *argv, StringBuffer *output, Error *error);

// The real path of this program's file, or nullptr. The caller frees it.
char *process_get_executable_path(void);
