#include "experiments/config/config_path.h"

#include <fts.h>

#include "core/os/file.h"

char *config_find_path(const char *name, const char *const *search_paths, int search_path_count) {
    if (file_exists(name) && !file_is_directory(name)) {
        return string_copy(name);
    }
    static constexpr char PREFIX[] = "configs/";
    const char *relative_name = string_starts_with(name, PREFIX) ? name + strlen(PREFIX) : name;
    const char *extension = string_ends_with(name, ".json") ? "" : ".json";
    for (int index = 0; index < search_path_count; index++) {
        AUTO_FREE char *path =
            string_format("%s/%s%s", search_paths[index], relative_name, extension);
        if (file_exists(path)) {
            return TAKE(path);
        }
    }
    return string_copy(name);
}

// The text after the last occurrence of `separator`, or nullptr.
static const char *find_text_after_last(const char *text, const char *separator) {
    const char *remainder = nullptr;
    for (const char *match = strstr(text, separator); match; match = strstr(match + 1, separator)) {
        remainder = match + strlen(separator);
    }
    return remainder;
}

char *config_path_get_short_name(const char *config_path) {
    AUTO_FREE char *path = realpath(config_path, nullptr);
    if (!path) {
        path = string_copy(config_path);
    }
    static constexpr char SAVED_CONFIG_SUFFIX[] = "/config.json";
    size_t length = strlen(path);
    if (string_ends_with(path, SAVED_CONFIG_SUFFIX) && length > strlen(SAVED_CONFIG_SUFFIX)) {
        path[length - strlen(SAVED_CONFIG_SUFFIX)] = '\0';
    } else if (string_ends_with(path, ".json")) {
        path[length - strlen(".json")] = '\0';
    }
    const char *short_name = find_text_after_last(path, "/configs/");
    if (!short_name) {
        short_name = find_text_after_last(path, "/");
    }
    return string_copy(short_name ? short_name : path);
}

typedef struct {
    const char **names;
    int name_count;
} NameList;

static void add_config_names(NameList *list, const char *directory, AllocationList *allocations) {
    char *roots[] = {allocation_list_add(allocations, string_copy(directory)), nullptr};
    FTS *tree = fts_open(roots, FTS_LOGICAL, nullptr);
    if (!tree) {
        return;
    }
    for (const FTSENT *entry = fts_read(tree); entry; entry = fts_read(tree)) {
        if (entry->fts_info == FTS_F && string_ends_with(entry->fts_path, ".json")) {
            char *name = string_copy(entry->fts_path + strlen(directory) + strlen("/"));
            name[strlen(name) - strlen(".json")] = '\0';
            GROW_ARRAY(list->names, list->name_count);
            list->names[list->name_count++] = allocation_list_add(allocations, name);
        }
    }
    fts_close(tree);
}

const char **config_list_names(const char *const *search_paths, int search_path_count,
                               int *name_count, AllocationList *allocations) {
    NameList list = {};
    for (int index = 0; index < search_path_count; index++) {
        add_config_names(&list, search_paths[index], allocations);
    }
    *name_count = 0;
    if (!list.names) {
        return nullptr;
    }
    qsort(list.names, list.name_count, sizeof *list.names, string_compare_pointers);
    for (int index = 0; index < list.name_count; index++) {
        if (*name_count == 0 || !string_equals(list.names[index], list.names[*name_count - 1])) {
            list.names[(*name_count)++] = list.names[index];
        }
    }
    return allocation_list_add(allocations, list.names);
}
