// File paths. Each function returns a new string, which the caller frees.
#pragma once

// `directory`/`name`.
[[gnu::returns_nonnull]] char *path_join(const char *directory, const char *name);
// The parent directory of `path`, as dirname gives it.
char *path_get_directory(const char *path);
// The last component of `path` after symbolic links, "." and ".." have been resolved.
char *path_get_real_name(const char *path);
