#include "tests/support/support.h"

#include <unistd.h>

constexpr int DEFAULT_THREAD_COUNT = 2;
constexpr size_t MAX_FILE_BYTES = 1 << 30;

AllocationList scratch;
Error error;
Context test_context;

static const char *test_directory;
static Json *tracked_json;
static ContextScope context_scope;

static void set_up_environment(void) {
    const char *data_directory = getenv("ALBA_DATA");
    if (data_directory) {
        setenv("FULL_DATA", data_directory, false);
    }
    setenv("ALBA_DATA", test_directory, true);
    setenv("ALBA_CACHE", test_context.cache_directory, true);
    setenv("HF_HUB_OFFLINE", "1", true);
    // No case may read the user's hub token or models.
    setenv("HF_HOME", FORMAT("%s/huggingface", test_directory), true);
    static const char *const HUB_VARIABLES[] = {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN",
                                                "HF_TOKEN_PATH", "HF_HUB_CACHE",
                                                "HUGGINGFACE_HUB_CACHE"};
    for (int index = 0; index < COUNT_OF(HUB_VARIABLES); index++) {
        unsetenv(HUB_VARIABLES[index]);
    }
}

int set_up_test(void **) {
    const char *parent_directory = getenv("TMPDIR");
    test_directory =
        mkdtemp(FORMAT("%s/alba-test-XXXXXX", parent_directory ? parent_directory : "/tmp"));
    if (!test_directory || chdir(test_directory) != 0) {
        return -1;
    }
    tracked_json = json_create_array();
    test_context = context_get_default();
    test_context.cache_directory = FORMAT("%s/cache", test_directory);
    test_context.thread_count = DEFAULT_THREAD_COUNT;
    context_scope = context_enter(&test_context);
    set_up_environment();
    return 0;
}

int tear_down_test(void **) {
    context_leave(&context_scope);
    file_remove_tree(test_directory);
    json_destroy(tracked_json);
    allocation_list_deinit(&scratch);
    return unsetenv("ALBA_DATA");
}

void set_thread_count(int thread_count) {
    context_leave(&context_scope);
    test_context.thread_count = thread_count;
    context_scope = context_enter(&test_context);
}

Json *track_json(Json *json) {
    json_append(tracked_json, json);
    return json;
}

void fail_test(const char *file, int line, const char *message) {
    print_error("%s\n", message);
    _fail(file, line);
    abort();
}

float *create_random_floats(Rng *rng, size_t count) {
    float *values = ALLOCATE(float, count);
    rng_fill_normal(rng, values, (int64_t)count, 1);
    return values;
}

double compute_relative_error(const float *actual, const double *expected, size_t count) {
    double max_difference = 0;
    double max_magnitude = 1e-30;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(actual[i])) {
            return INFINITY;
        }
        max_difference = fmax(max_difference, fabs(actual[i] - expected[i]));
        max_magnitude = fmax(max_magnitude, fabs(expected[i]));
    }
    return max_difference / max_magnitude;
}

void write_bytes(const char *path, const void *bytes, size_t byte_count) {
    ASSERT_SUCCESS(file_check_writable(path, &error));
    ASSERT_SUCCESS(file_write(path, &(ByteView){.data = bytes, .size = byte_count}, 1, &error));
}

void write_text(const char *path, const char *text) {
    write_bytes(path, text, strlen(text));
}

static StringBuffer read_tracked_file(const char *path) {
    StringBuffer content;
    ASSERT_SUCCESS(file_read(path, MAX_FILE_BYTES, &content, &error));
    allocation_list_add(&scratch, content.data);
    return content;
}

void copy_file(const char *source_path, const char *destination_path) {
    StringBuffer content = read_tracked_file(source_path);
    write_bytes(destination_path, content.data, content.length);
}

char *read_text(const char *path) {
    return read_tracked_file(path).data;
}

int count_occurrences(const char *text, const char *substring) {
    int count = 0;
    for (const char *match = strstr(text, substring); match;
         match = strstr(match + strlen(substring), substring)) {
        count++;
    }
    return count;
}
