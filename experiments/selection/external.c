#include "experiments/selection/external.h"

#include "al/strategies/external.h"
#include "core/base/context.h"
#include "core/base/progress.h"
#include "core/base/sort.h"
#include "core/formats/markup.h"
#include "core/formats/npy.h"
#include "core/os/cache.h"
#include "core/os/process.h"
#include "core/os/temporary_directory.h"
#include "data/datasets/dataset.h"

constexpr int VIEW_FORMAT_VERSION = 1;
// Brackets and commas count as white space, so that a program can print a Python list.
static constexpr char SEPARATORS[] = " \t\r\n,[]";

// The elements of `array` are floats or ints.
static bool write_array(const char *directory, const char *name, Array array, Error *error) {
    static_assert(sizeof(float) == sizeof(int));
    AUTO_FREE char *path = string_format("%s/%s.npy", directory, name);
    array.element_bytes = sizeof(float);
    return npy_write(path, &array, error);
}

static bool write_ints(const char *directory, const char *name, const int *values, int value_count,
                       Error *error) {
    Array array = {.data = values, .kind = NUMBER_SIGNED, .rank = 1, .shape = {value_count}};
    return write_array(directory, name, array, error);
}

static bool write_matrix(const Pool *pool, const char *directory, ExternalArray entry,
                         Error *error) {
    Matrix matrix;
    if (!pool_get_matrix(pool, entry.input, &matrix, error)) {
        return false;
    }
    Array array = {
        .data = matrix.data,
        .kind = NUMBER_FLOAT,
        .rank = 2,
        .shape = {matrix.row_count, matrix.column_count},
    };
    return write_array(directory, entry.name, array, error);
}

static bool write_dropout_samples(const Pool *pool, const char *directory, const char *name,
                                  int requested_count, Error *error) {
    int sample_count = pool_get_dropout_sample_count(pool, requested_count);
    AUTO_FREE int *row_indices = create_index_range(pool->row_count);
    AUTO_FREE float *probabilities =
        NEW_ALIGNED(float, (size_t)sample_count * pool->row_count * pool->class_count);
    if (!pool_sample_dropout(pool, sample_count, row_indices, pool->row_count, probabilities,
                             error)) {
        return false;
    }
    Array array = {
        .data = probabilities,
        .kind = NUMBER_FLOAT,
        .rank = 3,
        .shape = {sample_count, pool->row_count, pool->class_count},
    };
    return write_array(directory, name, array, error);
}

static bool write_requested_arrays(const Pool *pool, const ExternalProgram *program,
                                   const char *directory, Error *error) {
    unsigned inputs = program->inputs;
    if (!pool->has_model) {
        inputs &= ~(INPUT_PROBABILITIES | INPUT_DROPOUT_SAMPLES);
    }
    for (int i = 0; i < EXTERNAL_ARRAY_COUNT; i++) {
        ExternalArray entry = EXTERNAL_ARRAYS[i];
        if (!(inputs & entry.input)) {
            continue;
        }
        bool is_written = entry.input == INPUT_DROPOUT_SAMPLES
                              ? write_dropout_samples(pool, directory, entry.name,
                                                      program->dropout_sample_count, error)
                              : write_matrix(pool, directory, entry, error);
        if (!is_written) {
            return false;
        }
    }
    return true;
}

static bool write_labels(const Pool *pool, const char *directory, Error *error) {
    AUTO_FREE int *labels = NEW(int, pool->row_count);
    for (int row = 0; row < pool->row_count; row++) {
        labels[row] = NO_LABEL;
    }
    for (int i = 0; i < pool->labeled_count; i++) {
        labels[pool->labeled_indices[i]] = pool->labels[i];
    }
    return write_ints(directory, "labels", labels, pool->row_count, error);
}

static bool write_parameters(const SelectionRequest *request, const char *directory, Error *error) {
    Rng rng = request->rng;
    OWNED(Json) *parameters = json_create_object();
    json_add_number(parameters, "format", VIEW_FORMAT_VERSION);
    json_add_number(parameters, "budget", request->budget);
    json_add_number(parameters, "classes", request->pool->class_count);
    json_add_number(parameters, "seed", rng_next_int(&rng, INT32_MAX));
    AUTO_FREE char *path = path_join(directory, "view.json");
    return json_write(path, parameters, error);
}

static bool parse_indices(const char *output, const char *program_name, int budget,
                          int *selected_indices, Error *error) {
    constexpr size_t MAX_QUOTED_LENGTH = 40;
    int index_count = 0;
    const char *cursor = output + strspn(output, SEPARATORS);
    while (*cursor) {
        size_t token_length = strcspn(cursor, SEPARATORS);
        char *end;
        long long index = strtoll(cursor, &end, 10);
        if (end != cursor + token_length || index < INT32_MIN || index > INT32_MAX) {
            return error_set_invalid_input(
                error,
                "%s printed \"%.*s\", which is not a row number; its other output "
                "belongs on stderr",
                program_name, (int)MIN(token_length, MAX_QUOTED_LENGTH), cursor);
        }
        if (index_count < budget) {
            selected_indices[index_count] = (int)index;
        }
        index_count++;
        cursor = end + strspn(end, SEPARATORS);
    }
    if (index_count != budget) {
        return error_set_invalid_input(error, "%s printed %d picks, and the budget is %d",
                                       program_name, index_count, budget);
    }
    return true;
}

static bool write_view(const SelectionRequest *request, const char *directory, Error *error) {
    const Pool *pool = request->pool;
    return write_parameters(request, directory, error) && write_labels(pool, directory, error) &&
           write_ints(directory, "unlabeled", pool->unlabeled_indices, pool->unlabeled_count,
                      error) &&
           write_requested_arrays(pool, strategy_config_get_program(request->config), directory,
                                  error);
}

static bool call_program(const SelectionRequest *request, char *directory, int *selected_indices,
                         Error *error) {
    const ExternalProgram *program = strategy_config_get_program(request->config);
    // The arguments, then the directory, then nullptr.
    AUTO_FREE char **argv = NEW(char *, program->argument_count + 2);
    memcpy((void *)argv, (const void *)program->arguments, program->argument_count * sizeof *argv);
    argv[program->argument_count] = directory;
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer output = {};
    return process_capture_output(argv, &output, error) &&
           parse_indices(output.data, argv[0], request->budget, selected_indices, error) &&
           strategy_validate_indices(request, selected_indices, error);
}

// Repeated failures of one call share a directory, and those of parallel jobs do not. The caller
// frees the result.
static char *create_kept_view_path(const SelectionRequest *request) {
    const Pool *pool = request->pool;
    Rng rng = request->rng;
    Hash hash = hash_json((Hash){}, request->config->json);
    hash = hash_number(hash_number(hash, request->budget), rng_next_int(&rng, INT32_MAX));
    hash = hash_bytes(hash, pool->unlabeled_indices, pool->unlabeled_count * sizeof(int));
    return string_format("%s/failed-external/%.12s", cache_get_directory(),
                         hash_to_hex(hash).digits);
}

// The view is written again, because the program may have modified the one that it received.
static void keep_view(const SelectionRequest *request, Error *failure) {
    AUTO_FREE char *directory = create_kept_view_path(request);
    Error error;
    file_remove_tree(directory);
    if (!file_create_directory(directory, &error) || !write_view(request, directory, &error)) {
        log_warning("the program's input could not be kept: %s", error.message);
        return;
    }
    const ExternalProgram *program = strategy_config_get_program(request->config);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer command = {};
    for (int i = 0; i < program->argument_count; i++) {
        markup_append_shell_word(&command, program->arguments[i]);
        string_buffer_append_string(&command, " ");
    }
    markup_append_shell_word(&command, directory);
    // An error message has a fixed size, and a truncated command would be a different one.
    if (command.length > sizeof failure->message / 2) {
        string_buffer_deinit(&command);
        string_buffer_append_string(&command, "YOUR_COMMAND ");
        markup_append_shell_word(&command, directory);
    }
    Error cause = *failure;
    error_set(failure, cause.code, "%s. Repeat the call on a copy of its input with: %s",
              cause.message, command.data);
}

// The program inherits stderr, so the user has seen its messages by the time that it fails.
bool external_run_program(const SelectionRequest *request, int *selected_indices, Error *error) {
    [[gnu::cleanup(temporary_directory_remove)]] TemporaryDirectory view = {};
    if (!temporary_directory_create("alba-view", &view, error) ||
        !write_view(request, view.path, error)) {
        return false;
    }
    if (call_program(request, view.path, selected_indices, error)) {
        return true;
    }
    // An interrupt also ends the program, which is then no failure of it.
    if (context_check_not_canceled(error)) {
        keep_view(request, error);
    }
    return false;
}
