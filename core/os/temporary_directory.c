#include "core/os/temporary_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/os/file.h"

constexpr int DIRECTORY_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
constexpr int DOT_ENTRY_COUNT = 2; // "." and ".."

// A lock may be local to a node, so each host and user removes only its own directories.
static char *create_name_prefix(const char *prefix) {
    struct utsname host = {};
    uname(&host);
    Hash owner = hash_number(hash_string((Hash){}, host.nodename), getuid());
    return string_format("%s-%.8s-", prefix, hash_to_hex(owner).digits);
}

// An empty directory may be one that its creator is about to lock.
static bool is_abandoned(const char *path) {
    DIR *directory = fdopendir(open(path, DIRECTORY_FLAGS));
    if (!directory) {
        return false;
    }
    int entry_count = 0;
    while (readdir(directory)) {
        entry_count++;
    }
    bool is_unused =
        entry_count > DOT_ENTRY_COUNT && flock(dirfd(directory), LOCK_EX | LOCK_NB) == 0;
    closedir(directory);
    return is_unused;
}

static void remove_abandoned_directories(const char *parent, const char *name_prefix) {
    DIR *directory = opendir(parent);
    if (!directory) {
        return;
    }
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        if (string_starts_with(entry->d_name, name_prefix)) {
            AUTO_FREE char *path = path_join(parent, entry->d_name);
            if (is_abandoned(path)) {
                file_remove_tree(path);
            }
        }
    }
    closedir(directory);
}

// In a session of its own, the cleaner outlives a signal to the whole process group.
[[noreturn]] static void run_cleaner(const char *path, int pipe_descriptor) {
    setsid();
    signal(SIGTERM, SIG_IGN);
    dup2(pipe_descriptor, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char byte;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR) {
    }
    file_remove_tree(path);
    _exit(0);
}

static bool start_cleaner(TemporaryDirectory *directory, Error *error) {
    int cleaner_pipe[2];
    if (pipe2(cleaner_pipe, O_CLOEXEC) != 0) {
        return error_set_system(error, "cannot create a pipe: %s", strerror(errno));
    }
    pid_t pid = fork();
    if (pid == 0) {
        run_cleaner(directory->path, cleaner_pipe[0]);
    }
    int error_number = errno;
    close(cleaner_pipe[0]);
    if (pid < 0) {
        close(cleaner_pipe[1]);
        return error_set_system(error, "cannot start a process: %s", strerror(error_number));
    }
    directory->pipe_descriptor = cleaner_pipe[1];
    directory->cleaner_pid = pid;
    return true;
}

bool temporary_directory_create(const char *prefix, TemporaryDirectory *directory, Error *error) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    AUTO_FREE char *name_prefix = create_name_prefix(prefix);
    remove_abandoned_directories(parent, name_prefix);
    AUTO_FREE char *path = string_format("%s/%sXXXXXX", parent, name_prefix);
    if (!mkdtemp(path)) {
        return error_set_system(error, "cannot create %s: %s", path, strerror(errno));
    }
    int lock_descriptor = open(path, DIRECTORY_FLAGS);
    flock(lock_descriptor, LOCK_EX);
    *directory = (TemporaryDirectory){.path = TAKE(path), .lock_descriptor = lock_descriptor};
    if (!start_cleaner(directory, error)) {
        temporary_directory_remove(directory);
        return false;
    }
    return true;
}

void temporary_directory_remove(TemporaryDirectory *directory) {
    if (!directory->path) {
        return;
    }
    file_remove_tree(directory->path);
    if (directory->cleaner_pid > 0) {
        close(directory->pipe_descriptor);
        waitpid(directory->cleaner_pid, nullptr, 0);
    }
    close(directory->lock_descriptor);
    free(directory->path);
    *directory = (TemporaryDirectory){};
}
