// Shared by the implementation files of core/os.
#pragma once

#include <unistd.h>

#include "core/base/error.h"

// Closes a file descriptor, unless it is negative, when the variable leaves its scope.
#define AUTO_CLOSE [[gnu::cleanup(file_close_descriptor)]]
static inline void file_close_descriptor(const int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
    }
}

// Sets `error` from errno, as "cannot `action` `path`: cause".
void file_set_errno_error(Error *error, const char *action, const char *path);
#define error_set_from_errno(error, action, path) (file_set_errno_error(error, action, path), false)
