#include "experiments/runner/worker.h"

void argument_list_add(ArgumentList *list, const char *format, ...) {
    StringBuffer argument = {};
    va_list format_arguments;
    va_start(format_arguments, format);
    string_buffer_append_va_list(&argument, format, format_arguments);
    va_end(format_arguments);
    list->items = memory_resize(list->items, list->item_count + 2, sizeof *list->items);
    list->items[list->item_count++] = argument.data;
    list->items[list->item_count] = nullptr;
}

void argument_list_add_all(ArgumentList *list, const char *const *arguments) {
    for (int index = 0; arguments[index]; index++) {
        argument_list_add(list, "%s", arguments[index]);
    }
}

void argument_list_add_path(ArgumentList *list, const char *path) {
    argument_list_add(list, "%s%s", path[0] == '/' ? "" : "./", path);
}

void argument_list_deinit(ArgumentList *list) {
    for (int index = 0; index < list->item_count; index++) {
        free(list->items[index]);
    }
    free(list->items);
    *list = (ArgumentList){};
}

char *worker_write_config(const Experiment *experiment, Error *error) {
    const Json *config = experiment->plan.config;
    if (!file_create_directory(experiment->store.directory, error)) {
        return nullptr;
    }
    AUTO_FREE char *path =
        store_get_path(&experiment->store, "config", hash_json((Hash){}, config));
    if (!json_write(path, config, error)) {
        return nullptr;
    }
    return TAKE(path);
}

ArgumentList worker_create_arguments(const WorkerCommand *command, const char *config_path,
                                     Stage stage, int thread_count) {
    ArgumentList arguments = {};
    argument_list_add_all(&arguments, command->arguments);
    argument_list_add(&arguments, "%s%s", command->stage_prefix, STAGE_NAMES[stage]);
    argument_list_add_path(&arguments, config_path);
    if (thread_count > 0) {
        argument_list_add(&arguments, "%s%d", command->threads_prefix, thread_count);
    }
    return arguments;
}
