// Finds a config file by its path, or by the name of a bundled config.
#pragma once

#include "core/base/memory.h"

// `name` itself if it is a file. Otherwise the first `search_paths[i]`/`name`.json that exists, as
// for "misal/table1-cifar10", or else `name`. The caller frees the result.
char *config_find_path(const char *name, const char *const *search_paths, int search_path_count);

// The part of `config_path` below a configs/ directory, or else the file's name, without ".json". A
// config.json has the name of its directory. The caller frees the result.
char *config_path_get_short_name(const char *config_path);

// The sorted names of the configs in the search paths and in their subdirectories, as
// config_find_path takes them. `allocations` owns the result.
const char **config_list_names(const char *const *search_paths, int search_path_count,
                               int *name_count, AllocationList *allocations);
