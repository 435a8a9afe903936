#include "experiments/models/pretraining_checkpoint.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "core/base/progress.h"
#include "core/os/file.h"

constexpr int KEY_DIGIT_COUNT = 12;
static constexpr char EXTENSION[] = ".checkpoint";
// Of ".<key digits>.checkpoint".
constexpr size_t SUFFIX_LENGTH = 1 + KEY_DIGIT_COUNT + sizeof EXTENSION - 1;

char *pretraining_checkpoint_format_path(const PretrainingPlan *plan, const char *model_path) {
    return string_format("%s.%.*s%s", model_path, KEY_DIGIT_COUNT, hash_to_hex(plan->key).digits,
                         EXTENSION);
}

static const char *get_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// The file in the cache that contains the absolute path of the plan's checkpoint.
static char *format_record_path(const PretrainingPlan *plan) {
    return pretraining_plan_format_cache_path(plan, "location");
}

static bool belongs_to_model(const char *checkpoint_name, const char *model_name) {
    size_t model_name_length = strlen(model_name);
    return string_starts_with(checkpoint_name, model_name) &&
           strlen(checkpoint_name) == model_name_length + SUFFIX_LENGTH &&
           checkpoint_name[model_name_length] == '.';
}

// A file in the directory of `model_path` whose name ends with `suffix` and, unless `model_name` is
// nullptr, belongs to that model. nullptr if there is none.
static char *find_sibling_checkpoint(const char *model_path, const char *model_name,
                                     const char *suffix) {
    AUTO_FREE char *directory = path_get_directory(model_path);
    DIR *stream = opendir(directory);
    if (!stream) {
        return nullptr;
    }
    char *path = nullptr;
    for (const struct dirent *entry = readdir(stream); entry; entry = readdir(stream)) {
        const char *name = entry->d_name;
        if (string_ends_with(name, suffix) && (!model_name || belongs_to_model(name, model_name))) {
            path = path_join(directory, name);
            break;
        }
    }
    closedir(stream);
    return path;
}

// Sets `*path` to the plan's checkpoint under any model name, or to nullptr. The caller frees it.
static bool find_checkpoint(const PretrainingPlan *plan, const char *model_path, char **path,
                            Error *error) {
    AUTO_FREE char *suffix = pretraining_checkpoint_format_path(plan, "");
    *path = find_sibling_checkpoint(model_path, nullptr, suffix);
    AUTO_FREE char *record_path = format_record_path(plan);
    // A cache that cannot be searched is treated as having no record.
    if (*path || !file_exists(record_path)) {
        return true;
    }
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer location = {};
    if (!file_read(record_path, PATH_MAX, &location, error)) {
        return false;
    }
    if (string_ends_with(location.data, suffix) && !file_is_absent(location.data)) {
        *path = string_copy(location.data);
    }
    return true;
}

// Without the record, the checkpoint is still found from its own directory. A failure, as in a
// read-only cache, is therefore no error.
static void record_location(const PretrainingPlan *plan, const char *checkpoint_path) {
    AUTO_FREE char *directory = path_get_directory(checkpoint_path);
    AUTO_FREE char *real_directory = realpath(directory, nullptr);
    AUTO_FREE char *record_path = format_record_path(plan);
    Error ignored;
    if (!real_directory || !file_check_writable(record_path, &ignored)) {
        return;
    }
    AUTO_FREE char *location = path_join(real_directory, get_file_name(checkpoint_path));
    ByteView content = byte_view_from_string(location);
    (void)file_write(record_path, &content, 1, &ignored);
}

// Copies and removes, since the two paths may be on different file systems.
static bool move_checkpoint(const char *source_path, const char *target_path, Error *error) {
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    if (!file_map(source_path, &content, error) || !file_write(target_path, &content, 1, error)) {
        return false;
    }
    remove(source_path);
    log_info("moved the checkpoint %s to %s", source_path, target_path);
    return true;
}

static bool check_no_other_checkpoint(const char *model_path, Error *error) {
    AUTO_FREE char *other_path =
        find_sibling_checkpoint(model_path, get_file_name(model_path), EXTENSION);
    if (other_path) {
        return error_set_invalid_input(
            error,
            "%s is the checkpoint of an unfinished training with other settings or images. Run the "
            "earlier command to finish it, name another " PARAMETER_NAME(
                "out") " to keep it, or delete the checkpoint to start again",
            other_path);
    }
    return true;
}

static bool import_checkpoint(const PretrainingPlan *plan, const char *model_path,
                              const char *checkpoint_path, Error *error) {
    AUTO_FREE char *source_path = nullptr;
    if (!find_checkpoint(plan, model_path, &source_path, error)) {
        return false;
    }
    if (!source_path) {
        return check_no_other_checkpoint(model_path, error);
    }
    return move_checkpoint(source_path, checkpoint_path, error);
}

bool pretraining_checkpoint_acquire(const PretrainingPlan *plan, const char *model_path,
                                    Error *error) {
    AUTO_FREE char *path = pretraining_checkpoint_format_path(plan, model_path);
    if (file_is_absent(path) && !import_checkpoint(plan, model_path, path, error)) {
        return false;
    }
    record_location(plan, path);
    return true;
}

void pretraining_checkpoint_remove(const PretrainingPlan *plan, const char *model_path) {
    AUTO_FREE char *path = pretraining_checkpoint_format_path(plan, model_path);
    remove(path);
    // The record may be that of the same training under another output path. One that cannot be
    // read is left, since find_checkpoint tolerates a stale record.
    AUTO_FREE char *record_path = format_record_path(plan);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer location = {};
    Error ignored;
    if (file_read(record_path, PATH_MAX, &location, &ignored) && file_is_absent(location.data)) {
        remove(record_path);
    }
}
