// The cache directory, which holds downloads and the work that runs share.
#pragma once

#include "core/os/file.h"

// That of the current context.
const char *cache_get_directory(void);

// The path of a record about `directory`, in the cache's subdirectory `kind`. `record_name`
// distinguishes the records of one directory. The caller frees the path.
char *cache_get_record_path(const char *kind, const char *directory, const char *record_name);
// Writes a checksummed record. It only saves time, so a failure is not reported.
void cache_write_record(const char *path, ByteView content);
