#include "tools/cli/next_command.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "core/formats/markup.h"

// The parser would take a separate value that starts with a hyphen for a flag.
static void append_flag(StringBuffer *text, const char *flag, const char *value) {
    if (value) {
        string_buffer_append_format(text, " %s%s", flag, *value == '-' ? "=" : " ");
        markup_append_shell_word(text, value);
    }
}

// The program is spelled as the user spelled it, since it may not be on the PATH.
static StringBuffer start_command(const char *name) {
    StringBuffer text = {};
    markup_append_shell_word(&text, program_invocation_name);
    string_buffer_append_format(&text, " %s", name);
    return text;
}

// "./" keeps a directory from being read as a flag or as a built-in data set. The caller frees it.
static char *format_directory_argument(const char *path) {
    return string_format("%s%s", *path == '-' || dataset_find_kind(path) ? "./" : "", path);
}

// A path that does not exist yet: "round3" after "round2", and "first2" after "first".
static char *choose_unused_path(const char *stem, const char *extension) {
    constexpr int MAX_DIGIT_COUNT = 9;
    int end = (int)strlen(stem);
    while (end > 1 && stem[end - 1] == '/') {
        end--;
    }
    int start = end;
    while (start > 0 && end - start < MAX_DIGIT_COUNT && isdigit((unsigned char)stem[start - 1])) {
        start--;
    }
    long number = start < end ? strtol(stem + start, nullptr, 10) : 1;
    while (true) {
        number++;
        char *path = string_format("%.*s%0*ld%s", start, stem, end - start, number, extension);
        if (!file_exists(path)) {
            return path;
        }
        free(path);
    }
}

static StringBuffer start_training(const char *image_directory, StringArray assignments,
                                   bool can_save_model) {
    static constexpr char MODEL_PATH[] = "model.safetensors";
    StringBuffer text = start_command("train");
    AUTO_FREE char *directory = format_directory_argument(image_directory);
    append_flag(&text, "--dataset", directory);
    if (can_save_model) {
        AUTO_FREE char *unused_path = choose_unused_path("model", ".safetensors");
        append_flag(&text, "--out", file_exists(MODEL_PATH) ? unused_path : MODEL_PATH);
    }
    for (int i = 0; i < assignments.item_count; i++) {
        if (query_is_pipeline_assignment(assignments.items[i])) {
            append_flag(&text, "--set", assignments.items[i]);
        }
    }
    return text;
}

static StringBuffer start_round(const QueryRequest *request, int candidate_count) {
    StringBuffer text = start_command("query ");
    AUTO_FREE char *directory = format_directory_argument(request->image_directory);
    markup_append_shell_word(&text, directory);
    int budget = request->budget > 0 ? request->budget : request->validation_count;
    string_buffer_append_format(&text, " --budget %d", MIN(budget, candidate_count));
    AUTO_FREE char *output_directory = choose_unused_path(request->output_directory, "");
    append_flag(&text, "--out", output_directory);
    if (!string_equals(request->strategy, "auto")) {
        append_flag(&text, "--strategy", request->strategy);
    }
    for (int i = 0; i < request->assignments.item_count; i++) {
        append_flag(&text, "--set", request->assignments.items[i]);
    }
    return text;
}

// The arguments that `query`, `audit` and `train` share.
typedef struct [[gnu::designated_init]] {
    StringArray label_paths;
    LabelColumnNames column_names;
    bool has_class_list;
    int seed;
} SharedArguments;

// Adopts `text`.
static PageCommand finish_command(StringBuffer text, SharedArguments arguments,
                                  AllocationList *allocations) {
    if (arguments.seed != 1) {
        string_buffer_append_format(&text, " --seed %d", arguments.seed);
    }
    append_flag(&text, "--file-column", arguments.column_names.file);
    append_flag(&text, "--label-column", arguments.column_names.label);
    for (int i = 0; i < arguments.label_paths.item_count; i++) {
        append_flag(&text, "--labels", arguments.label_paths.items[i]);
    }
    AUTO_FREE char *working_directory = getcwd(nullptr, 0);
    StringBuffer preamble = {};
    string_buffer_append_string(&preamble, "cd ");
    markup_append_shell_word(&preamble, working_directory ? working_directory : ".");
    string_buffer_append_string(&preamble, " && ");
    return (PageCommand){
        .preamble = allocation_list_add(allocations, preamble.data),
        .prefix = allocation_list_add(allocations, text.data),
        .labels_flag = "--labels",
        .classes_flag = arguments.has_class_list ? "--classes" : nullptr,
    };
}

#define GET_SHARED_ARGUMENTS(request)                                                              \
    ((SharedArguments){.label_paths = (request)->label_paths,                                      \
                       .column_names = (request)->column_names,                                    \
                       .has_class_list = (request)->class_list != nullptr,                         \
                       .seed = (request)->seed})

PageCommand next_command_format_after_query(const QueryRequest *request, NextStep next_step,
                                            AllocationList *allocations) {
    StringBuffer text = next_step.candidate_count > 0
                            ? start_round(request, next_step.candidate_count)
                            : start_training(request->image_directory, request->assignments,
                                             next_step.can_save_model);
    return finish_command(text, GET_SHARED_ARGUMENTS(request), allocations);
}

PageCommand next_command_format_after_audit(const AuditRequest *request, bool can_save_model,
                                            AllocationList *allocations) {
    StringBuffer text =
        start_training(request->image_directory, request->assignments, can_save_model);
    return finish_command(text, GET_SHARED_ARGUMENTS(request), allocations);
}

void next_command_print(PageCommand command, const char *class_list, const char *directory,
                        const char *label_file_name) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer flags = {};
    AUTO_FREE char *label_path = path_join(directory, label_file_name);
    append_flag(&flags, command.classes_flag, class_list);
    append_flag(&flags, command.labels_flag, label_path);
    printf("The page shows the next command after its download. With %s, it is:\n  %s%s\n",
           label_file_name, command.prefix, flags.data);
}
