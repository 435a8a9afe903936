// Writes files that users see, without losing one that alba did not write or that was edited since.
//
// The cache holds a receipt for the content of each such file. A file without one is "unverified":
// foreign, edited, or written with another cache. A command either refuses it before any work, with
// output_file_check_replaceable, or lets output_file_write keep a backup.
#pragma once

#include "core/os/file.h"

// Fails if `path` cannot be written, or holds an unverified file.
[[nodiscard]] bool output_file_check_replaceable(const char *path, Error *error);

// Writes `content`, after a backup of an unverified file that differs from it. The backup goes
// below `backup_directory` or, if that is nullptr, to `path`.~N~. Missing directories are created.
[[nodiscard]] bool output_file_write(const char *path, ByteView content,
                                     const char *backup_directory, Error *error);

// For a file that another function writes: call output_file_prepare before, and output_file_record
// after. With `always_backs_up`, even a verified file is kept as `path`.~N~.
[[nodiscard]] bool output_file_prepare(const char *path, bool always_backs_up, Error *error);
void output_file_record(const char *path);
void output_file_record_content(ByteView content);
