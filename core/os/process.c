#include "core/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/base/context.h"
#include "core/os/file_internal.h"

constexpr size_t MAX_OUTPUT_BYTES = 256 << 20;
constexpr int EXIT_EXEC_FAILED = 127;
constexpr int POLL_INTERVAL_MILLISECONDS = 10;

static void set_start_error(Error *error, ErrorCode code, const char *program, int error_number) {
    error_set(error, code, "cannot run %s: %s", program, strerror(error_number));
}

// Runs in the child. If exec fails, errno goes to `errno_descriptor`; if it succeeds, that closes.
[[noreturn]] static void execute_program(char *const *argv, const cpu_set_t *affinity,
                                         int output_descriptor, int errno_descriptor) {
    // If the mask is empty or has been revoked, this fails, and the inherited one stays.
    sched_setaffinity(0, sizeof *affinity, affinity);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int input_descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(input_descriptor, STDIN_FILENO) >= 0 && dup2(output_descriptor, STDOUT_FILENO) >= 0) {
        execvp(argv[0], argv);
    }
    int error_number = errno;
    // If this write fails too, the parent sees the exit status.
    [[maybe_unused]] ssize_t written_bytes =
        write(errno_descriptor, &error_number, sizeof error_number);
    _exit(EXIT_EXEC_FAILED);
}

bool process_start(char *const *argv, const cpu_set_t *affinity, int output_descriptor, pid_t *pid,
                   Error *error) {
    int errno_pipe[2];
    if (pipe2(errno_pipe, O_CLOEXEC) != 0) {
        set_start_error(error, ERROR_SYSTEM, argv[0], errno);
        return false;
    }
    AUTO_CLOSE int read_descriptor = errno_pipe[0];
    *pid = fork();
    if (*pid == 0) {
        execute_program(argv, affinity, output_descriptor, errno_pipe[1]);
    }
    int error_number = errno;
    close(errno_pipe[1]);
    if (*pid < 0) {
        set_start_error(error, ERROR_SYSTEM, argv[0], error_number);
        return false;
    }
    if (read(read_descriptor, &error_number, sizeof error_number) > 0) {
        waitpid(*pid, nullptr, 0);
        set_start_error(error, ERROR_INVALID_INPUT, argv[0], error_number);
        return false;
    }
    return true;
}

// Polls only if the context can be canceled. Cancellation kills the process.
static bool wait_for_exit(pid_t pid, const char *name, int *wait_status, Error *error) {
    int flags = context_get_current()->is_canceled ? WNOHANG : 0;
    while (context_check_not_canceled(error)) {
        pid_t exited_pid = waitpid(pid, wait_status, flags);
        if (exited_pid == pid) {
            return true;
        }
        if (exited_pid < 0 && errno != EINTR) {
            return error_set_system(error, "cannot wait for %s: %s", name, strerror(errno));
        }
        poll(nullptr, 0, POLL_INTERVAL_MILLISECONDS);
    }
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
    return false;
}

bool process_wait(pid_t pid, const char *name, Error *error) {
    int wait_status = 0;
    if (!wait_for_exit(pid, name, &wait_status, error)) {
        return false;
    }
    if (WIFSIGNALED(wait_status)) {
        return error_set_system(error, "%s was stopped: %s", name,
                                strsignal(WTERMSIG(wait_status)));
    }
    int exit_status = WEXITSTATUS(wait_status);
    if (exit_status != 0) {
        ErrorCode code = exit_status == EXIT_INVALID_INPUT ? ERROR_INVALID_INPUT : ERROR_SYSTEM;
        error_set(error, code, "%s failed with exit status %d", name, exit_status);
        return false;
    }
    return true;
}

// Returns false if the context is canceled first.
static bool wait_until_readable(int descriptor) {
    struct pollfd request = {.fd = descriptor, .events = POLLIN};
    Error ignored_error; // process_wait reports the cancellation
    while (context_check_not_canceled(&ignored_error)) {
        if (poll(&request, 1, POLL_INTERVAL_MILLISECONDS) > 0) {
            return true;
        }
    }
    return false;
}

static void read_output(int descriptor, StringBuffer *output) {
    string_buffer_append_string(output, "");
    while (output->length <= MAX_OUTPUT_BYTES && wait_until_readable(descriptor)) {
        char chunk[1 << 14];
        ssize_t read_bytes = read(descriptor, chunk, sizeof chunk);
        if (read_bytes <= 0) {
            return;
        }
        string_buffer_append(output, chunk, (size_t)read_bytes);
    }
}

bool process_capture_output(char *const *argv, StringBuffer *output, Error *error) {
    *output = (StringBuffer){};
    int output_pipe[2];
    if (pipe2(output_pipe, O_CLOEXEC) != 0) {
        set_start_error(error, ERROR_SYSTEM, argv[0], errno);
        return false;
    }
    pid_t pid;
    cpu_set_t affinity = affinity_get_process_mask();
    bool is_started = process_start(argv, &affinity, output_pipe[1], &pid, error);
    close(output_pipe[1]);
    if (is_started) {
        read_output(output_pipe[0], output);
    }
    // Closed before the wait, so that a program that exceeds the limit ends with SIGPIPE.
    close(output_pipe[0]);
    if (!is_started || !process_wait(pid, argv[0], error)) {
        string_buffer_deinit(output);
        return false;
    }
    return true;
}

char *process_get_executable_path(void) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number
    return realpath((const char *)getauxval(AT_EXECFN), nullptr);
}
