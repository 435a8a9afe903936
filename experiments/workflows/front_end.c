#include "experiments/workflows/front_end.h"

#include "core/os/path.h"

FrontEnd front_end_init(const char *program_path, bool are_workers_quiet) {
    return (FrontEnd){
        .program_path = program_path,
        .run_command = "run",
        .report_command = "report",
        .output_directory_prefix = "--out=",
        .data_directory_prefix = "--data=",
        .stage_prefix = "--stage=",
        .thread_count_prefix = "--threads=",
        .shard_prefix = "--shard=",
        .extra_worker_argument = are_workers_quiet ? "--quiet" : nullptr,
    };
}

StringArray front_end_list_config_directories(const char *program_path,
                                              AllocationList *allocations) {
    static const char *const RELATIVE_PATHS[] = {"../" ALBA_CONFIG_DIRECTORY, "../configs"};
    if (!program_path) {
        return (StringArray){};
    }
    AUTO_FREE char *program_directory = path_get_directory(program_path);
    const char **paths = ALLOCATION_LIST_NEW(allocations, const char *, COUNT_OF(RELATIVE_PATHS));
    for (int i = 0; i < COUNT_OF(RELATIVE_PATHS); i++) {
        paths[i] =
            allocation_list_add(allocations, path_join(program_directory, RELATIVE_PATHS[i]));
    }
    return (StringArray){.items = paths, .item_count = COUNT_OF(RELATIVE_PATHS)};
}

RenderedMessage front_end_render_message(const char *message, ParameterStyle style) {
    static constexpr char COMMAND_PREFIX[] = "`alba ";
    RenderedMessage rendered = {};
    char *end = rendered.text;
    const char *limit = rendered.text + sizeof rendered.text - sizeof COMMAND_PREFIX;
    // A parameter may be nested in an operation, but not the reverse.
    bool is_in_flag = false;
    bool is_in_name = false;
    bool is_in_operation = false;
    for (const char *cursor = message; *cursor && end < limit; cursor++) {
        if (*cursor == PARAMETER_MARK) {
            is_in_flag = is_in_operation || style == PARAMETERS_AS_FLAGS;
            is_in_name = !is_in_flag;
            end = stpcpy(end, is_in_flag ? "--" : "`");
        } else if (*cursor == OPERATION_MARK) {
            is_in_operation = true;
            end = stpcpy(end, COMMAND_PREFIX);
        } else if (*cursor == '-' && is_in_name) {
            *end++ = '_';
        } else if (*cursor != END_MARK) {
            *end++ = *cursor;
        } else if (is_in_flag) {
            is_in_flag = false;
        } else {
            is_in_name = false;
            is_in_operation = false;
            end = stpcpy(end, "`");
        }
    }
    return rendered;
}
