#include "tests/support/program.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static char **create_argv(const char *program, const char *command_line) {
    char **argv = ALLOCATE(char *, strlen(command_line) + 2);
    argv[0] = (char *)program;
    int argument_count = 1;
    char *remainder;
    for (char *argument = strtok_r(FORMAT("%s", command_line), " ", &remainder); argument;
         argument = strtok_r(nullptr, " ", &remainder)) {
        argv[argument_count] = argument;
        argument_count++;
    }
    return argv;
}

static const char *get_capture_path(const char *stream_name, pid_t pid) {
    return FORMAT(".%s-%d", stream_name, pid);
}

pid_t start_program(const char *program, const char *command_line) {
    char **argv = create_argv(program, command_line);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(open(get_capture_path("out", getpid()), O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
        dup2(open(get_capture_path("err", getpid()), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
        execv(program, argv);
        _exit(127);
    }
    return pid;
}

static char *read_and_remove_capture(const char *stream_name, pid_t pid) {
    const char *path = get_capture_path(stream_name, pid);
    char *text = file_exists(path) ? read_text(path) : "";
    remove(path);
    return text;
}

ProcessResult wait_for_program(pid_t pid) {
    int wait_status = 0;
    EXPECT(waitpid(pid, &wait_status, 0) == pid, "cannot wait for process %d", pid);
    return (ProcessResult){
        .exit_status =
            WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status),
        .output = read_and_remove_capture("out", pid),
        .error_output = read_and_remove_capture("err", pid),
    };
}

ProcessResult expect_exit_status(ProcessResult result, int expected_status, const char *file,
                                 int line) {
    if (result.exit_status != expected_status) {
        fail_test(file, line,
                  FORMAT("exit status %d, expected %d:\n%.900s", result.exit_status,
                         expected_status, result.error_output));
    }
    return result;
}
