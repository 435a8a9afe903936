// Collects a test case's output and compares it with the files in tests/golden/expected.
// With ALBA_UPDATE_GOLDEN=1 in the environment, the files are rewritten instead.
#pragma once

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/dataset_fixtures.h"
#include "tests/support/program.h"

#define RUN_SINGLE_THREADED(format, ...)                                                           \
    get_stdout(RUN_EXPECT_SUCCESS(format " --threads 1 --quiet" __VA_OPT__(, ) __VA_ARGS__))

static inline const char *get_stdout(ProcessResult result) {
    return result.output;
}

// Output that is independent of oneDNN's rounding; compared with expected/NAME.txt.
static StringBuffer portable_snapshot;
// All other output; compared with expected/onednnMAJOR/NAME.txt, if that directory exists.
static StringBuffer numeric_snapshot;

static inline Json *parse_json(const char *text) {
    Json *json = json_parse_trusted(text);
    EXPECT(json, "invalid JSON: %.200s", text);
    return track_json(json);
}

static inline char *format_json(const Json *json) {
    return allocation_list_add(&scratch, json_format(json));
}

static inline void append_section(StringBuffer *snapshot, const char *title, const char *content) {
    const char *terminator = string_ends_with(content, "\n") ? "" : "\n";
    string_buffer_append_format(snapshot, "== %s\n%s%s", title, content, terminator);
}

static inline void append_file(StringBuffer *snapshot, const char *path) {
    append_section(snapshot, path, read_text(path));
}

// 64-bit FNV-1a, so that the expected value does not depend on the product's hash function.
static inline void append_file_hash(StringBuffer *snapshot, const char *path) {
    FILE *file = fopen(path, "rb");
    EXPECT(file, "cannot open %s", path);
    uint64_t hash = 0xcbf29ce484222325;
    for (int byte = getc_unlocked(file); byte != EOF; byte = getc_unlocked(file)) {
        hash = (hash ^ (uint64_t)byte) * 0x100000001b3;
    }
    fclose(file);
    string_buffer_append_format(snapshot, "== hash of %s\n%016llx\n", path,
                                (unsigned long long)hash);
}

// Returns the sorted matches, terminated by nullptr.
static inline char **list_matching_paths(const char *pattern) {
    glob_t matches = {};
    int status = glob(pattern, GLOB_BRACE, nullptr, &matches);
    EXPECT(status == 0 || status == GLOB_NOMATCH, "glob(%s) returned %d", pattern, status);
    char **paths = ALLOCATE(char *, matches.gl_pathc + 1);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        paths[i] = FORMAT("%s", matches.gl_pathv[i]);
    }
    globfree(&matches);
    return paths;
}

static inline void append_matching_paths(StringBuffer *snapshot, const char *pattern) {
    string_buffer_append_format(snapshot, "== %s\n", pattern);
    for (char **path = list_matching_paths(pattern); *path; path++) {
        string_buffer_append_format(snapshot, "%s\n", *path);
    }
}

// Adds a key to `paths` for each distinct key path in `json`; array elements share one path.
static inline void collect_key_paths(Json *paths, const char *prefix, const Json *json) {
    JSON_EACH (child, json) {
        if (json_is_array(json)) {
            collect_key_paths(paths, FORMAT("%s[]", prefix), child);
            continue;
        }
        const char *path = FORMAT("%s.%s", prefix, json_get_key(child));
        json_set(paths, path, json_create_null());
        collect_key_paths(paths, path, child);
    }
}

static inline void append_sorted_keys(const char *title, const Json *object) {
    size_t key_count = 0;
    const char **keys = ALLOCATE(const char *, json_get_length(object) + 1);
    JSON_EACH (child, object) {
        keys[key_count] = json_get_key(child);
        key_count++;
    }
    qsort(keys, key_count, sizeof *keys, string_compare_pointers);
    string_buffer_append_format(&portable_snapshot, "== %s\n", title);
    for (size_t i = 0; i < key_count; i++) {
        string_buffer_append_format(&portable_snapshot, "%s\n", keys[i]);
    }
}

static inline void append_json_keys(const char *title, const char *json_output) {
    Json *paths = track_json(json_create_object());
    collect_key_paths(paths, "", parse_json(json_output));
    append_sorted_keys(FORMAT("keys of %s", title), paths);
}

static inline void expect_equal_lines(const char *path, const char *actual) {
    const char *expected = read_text(path);
    const char *section = "";
    for (int line_number = 1; *expected || *actual; line_number++) {
        int expected_length = (int)strcspn(expected, "\n");
        int actual_length = (int)strcspn(actual, "\n");
        EXPECT(strncmp(expected, actual, expected_length + 1) == 0,
               "%s:%d differs\nsection:  %.*s\nexpected: %.*s\nactual:   %.*s", path, line_number,
               (int)strcspn(section, "\n"), section, expected_length, expected, actual_length,
               actual);
        if (string_starts_with(expected, "== ")) {
            section = expected + strlen("== ");
        }
        expected += expected_length + (expected[expected_length] == '\n');
        actual += actual_length + (actual[actual_length] == '\n');
    }
}

static inline int get_onednn_major_version(void) {
    static int major_version;
    if (major_version > 0) {
        return major_version;
    }
    write_mnist_dataset(20, 10);
    const Json *result = parse_json(RUN_SINGLE_THREADED(
        "train --dataset mnist --set learner=linear --set embedding=pixels --json"));
    const char *library = json_get_string(json_get(result, "machine"), "library");
    EXPECT(string_starts_with(library, "oneDNN "), "machine.library is \"%s\"", library);
    major_version = (int)strtol(library + strlen("oneDNN "), nullptr, 10);
    return major_version;
}

static inline bool is_update_requested(void) {
    const char *value = getenv("ALBA_UPDATE_GOLDEN");
    return value && string_equals(value, "1");
}

static inline void check_snapshot(const char *directory, const char *name,
                                  const StringBuffer *snapshot) {
    const char *path = FORMAT("%s/%s.txt", directory, name);
    if (snapshot->length == 0) {
        EXPECT(!file_exists(path), "%s exists, but the case produced no output for it", path);
        return;
    }
    if (is_update_requested()) {
        write_text(path, snapshot->data);
        return;
    }
    expect_equal_lines(path, snapshot->data);
}

static inline void check_snapshots(const char *name) {
    const char *directory = SOURCE_DIRECTORY "/tests/golden/expected";
    check_snapshot(directory, name, &portable_snapshot);
    int major_version = get_onednn_major_version();
    const char *numeric_directory = FORMAT("%s/onednn%d", directory, major_version);
    if (!is_update_requested() && !file_is_directory(numeric_directory)) {
        print_message("%s: numeric values skipped: none are recorded for oneDNN %d\n", name,
                      major_version);
        return;
    }
    check_snapshot(numeric_directory, name, &numeric_snapshot);
}

static inline int tear_down_snapshots(void **state) {
    string_buffer_deinit(&portable_snapshot);
    string_buffer_deinit(&numeric_snapshot);
    return tear_down_test(state);
}
