// Linked in front of the C library's file calls. Call number $FAIL_AT fails as on a full disk, and
// says so on stderr.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool should_inject_fault(void) {
    static _Atomic long call_count;
    const char *failing_call = getenv("FAIL_AT");
    long call_number = ++call_count;
    if (!failing_call || call_number != strtol(failing_call, nullptr, 10)) {
        return false;
    }
    fputs("(fault injected)\n", stderr);
    errno = ENOSPC;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker fixes these names
#define WRAP(type, name, parameters, arguments)                                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return should_inject_fault() ? -1 : __real_##name arguments;                               \
    }

WRAP(int, open, (const char *path, int flags, mode_t mode), (path, flags, mode))
WRAP(ssize_t, write, (int descriptor, const void *bytes, size_t size), (descriptor, bytes, size))
WRAP(int, fsync, (int descriptor), (descriptor))
WRAP(int, close, (int descriptor), (descriptor))
WRAP(int, rename, (const char *from, const char *to), (from, to))
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode))
// NOLINTEND(bugprone-reserved-identifier)
