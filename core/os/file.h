// Reading and writing whole files. A write is atomic: the file appears complete or not at all.
#pragma once

#include <stddef.h>

#include "core/base/error.h"
#include "core/base/string_buffer.h"
#include "core/os/path.h"

// Borrowed bytes.
typedef struct {
    const void *data;
    size_t size;
} ByteView;

// Without the terminator.
static inline ByteView byte_view_from_string(const char *text) {
    return (ByteView){.data = text, .size = strlen(text)};
}

// Queries, directories and locks (file.c).

bool file_exists(const char *path);
// Whether `path` is known not to exist. For a path that cannot be examined, both this function and
// file_exists return false.
bool file_is_absent(const char *path);
bool file_is_directory(const char *path);

// Creates the directory and any missing parents.
[[nodiscard]] bool file_create_directory(const char *path, Error *error);
// Removes a file, or a directory recursively. A failure is not reported.
void file_remove_tree(const char *path);

// Waits for an exclusive advisory lock on a file or directory, where the file system has locks.
// They may be local to a node, so a lock only narrows a race that a check must also catch.
int file_lock(const char *path);
void file_unlock(const int *lock);

// Reading (file_read.c).

// Reads a file or a pipe of at most `max_bytes`. On success, the caller owns `content`.
[[nodiscard]] bool file_read(const char *path, size_t max_bytes, StringBuffer *content,
                             Error *error);
// Reads a regular file into aligned memory, and fails if it changes meanwhile. On success, the
// caller frees `*content`.
[[nodiscard]] bool file_read_snapshot(const char *path, void **content, size_t *size_bytes,
                                      Error *error);
// Maps a regular file read-only, so that only the pages in use take memory. If another program
// truncates the file, reading the mapping raises SIGBUS.
[[nodiscard]] bool file_map(const char *path, ByteView *mapping, Error *error);
void file_unmap(ByteView *mapping);
// Releases the resident pages of a part of a mapping; it stays readable.
void file_discard_mapped_pages(ByteView part);

// Writing (file_write.c).

// Whether file_write would replace a regular file at `path`, not create one or write to a stream.
bool file_is_replaced_by_write(const char *path);
// Creates the parent directory, and fails if `path` could not be written. Call it before the work
// whose result would be lost.
[[nodiscard]] bool file_check_writable(const char *path, Error *error);
// Writes the parts under a temporary name, flushes them to disk, and renames. A symbolic link stays
// one, and its target is replaced. A device, a pipe or standard output is written directly.
[[nodiscard]] bool file_write(const char *path, const ByteView *parts, int part_count,
                              Error *error);
// These create `directory` if it is missing.
[[nodiscard]] bool file_write_in(const char *directory, const char *name, ByteView content,
                                 Error *error);
[[nodiscard]] bool file_write_text_in(const char *directory, const char *name, const char *text,
                                      Error *error);
// Creates an empty file and its directories, without flushing and without reporting a failure.
void file_create_marker(const char *path);
