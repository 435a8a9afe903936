// A private directory under $TMPDIR that is removed however this process ends.
#pragma once

#include <sys/types.h>

#include "core/base/error.h"

// Starts as {}.
typedef struct {
    char *path;
    int lock_descriptor; // a descriptor of the directory, locked while it is in use
    int pipe_descriptor; // closing it, or dying, makes the cleaner remove the directory
    pid_t cleaner_pid;   // 0 if there is none
} TemporaryDirectory;

// Also removes the directories with this `prefix` whose owner and cleaner were both killed.
[[nodiscard]] bool temporary_directory_create(const char *prefix, TemporaryDirectory *directory,
                                              Error *error);
void temporary_directory_remove(TemporaryDirectory *directory);
