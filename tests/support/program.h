// Running the `alba` program, whose path is ALBA_PROGRAM. FAULTY_PROGRAM is a build of it whose
// file operations fail on request (faults.c).
#pragma once

#include <sys/types.h>

#include "tests/support/support.h"

typedef struct {
    int exit_status; // 128 + the signal number if a signal ended the process
    char *output;
    char *error_output;
} ProcessResult;

// `command_line` is split at spaces, with no quoting.
pid_t start_program(const char *program, const char *command_line);
ProcessResult wait_for_program(pid_t pid);
ProcessResult expect_exit_status(ProcessResult result, int expected_status, const char *file,
                                 int line);

// Each takes a printf format for the command line.
#define RUN_ALBA(...) wait_for_program(start_program(ALBA_PROGRAM, FORMAT(__VA_ARGS__)))
#define RUN_EXPECT_SUCCESS(...) expect_exit_status(RUN_ALBA(__VA_ARGS__), 0, __FILE__, __LINE__)
// Expects exit status 2, and `expected_message` in the error output.
#define RUN_EXPECT_USAGE_ERROR(expected_message, ...)                                              \
    do {                                                                                           \
        const char *usage_error_output =                                                           \
            expect_exit_status(RUN_ALBA(__VA_ARGS__), 2, __FILE__, __LINE__).error_output;         \
        EXPECT_CONTAINS(usage_error_output, expected_message);                                     \
    } while (0)
