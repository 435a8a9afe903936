#include "core/base/string_buffer.h"

#include <ctype.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdio.h>

#include "core/base/memory.h"

constexpr int MAX_COMPARED_LENGTH = 64;
// A substring of a name, such as "rate" of "learning_rate", is at most this far from the name.
constexpr int SUBSTRING_DISTANCE = 2;

// Adds `added_length` uninitialized bytes and the terminator, and returns the first of them.
static char *extend_buffer(StringBuffer *buffer, size_t added_length) {
    size_t length;
    if (ckd_add(&length, buffer->length, added_length)) {
        memory_report_exhaustion(SIZE_MAX);
    }
    if (!buffer->data || length >= buffer->capacity) {
        buffer->capacity = memory_multiply_sizes(length, 2) + 1;
        buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
    }
    char *destination = buffer->data + buffer->length;
    buffer->length = length;
    buffer->data[length] = '\0';
    return destination;
}

void string_buffer_append(StringBuffer *buffer, const char *bytes, size_t length) {
    memcpy(extend_buffer(buffer, length), bytes, length);
}

void string_buffer_append_string(StringBuffer *buffer, const char *text) {
    string_buffer_append(buffer, text, strlen(text));
}

void string_buffer_append_va_list(StringBuffer *buffer, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    size_t length = (size_t)vsnprintf(nullptr, 0, format, copy);
    va_end(copy);
    vsnprintf(extend_buffer(buffer, length), length + 1, format, arguments);
}

void string_buffer_append_format(StringBuffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    string_buffer_append_va_list(buffer, format, arguments);
    va_end(arguments);
}

void string_buffer_deinit(StringBuffer *buffer) {
    free(buffer->data);
    *buffer = (StringBuffer){};
}

char *string_format(const char *format, ...) {
    StringBuffer buffer = {};
    va_list arguments;
    va_start(arguments, format);
    string_buffer_append_va_list(&buffer, format, arguments);
    va_end(arguments);
    return buffer.data;
}

char *string_copy(const char *text) {
    size_t byte_count = strlen(text) + 1;
    return memcpy(memory_resize(nullptr, byte_count, 1), text, byte_count);
}

bool string_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && string_equals(text + length - suffix_length, suffix);
}

int string_compare_pointers(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

const char *string_find_duplicate(char **strings, size_t count) {
    qsort(strings, count, sizeof *strings, string_compare_pointers);
    for (size_t i = 1; i < count; i++) {
        if (string_equals(strings[i - 1], strings[i])) {
            return strings[i];
        }
    }
    return nullptr;
}

// Case-insensitive Levenshtein distance from the first MAX_COMPARED_LENGTH bytes of `input`.
static int compute_edit_distance(const char *input, const char *name) {
    int length = (int)strnlen(input, MAX_COMPARED_LENGTH);
    int row[MAX_COMPARED_LENGTH + 1];
    for (int j = 0; j <= MAX_COMPARED_LENGTH; j++) {
        row[j] = j;
    }
    for (; *name; name++) {
        int diagonal = row[0];
        row[0]++;
        for (int j = 1; j <= length; j++) {
            bool differs = tolower((unsigned char)input[j - 1]) != tolower((unsigned char)*name);
            int substitution_cost = diagonal + differs;
            int gap_cost = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(substitution_cost, gap_cost);
        }
    }
    return row[length];
}

void suggestion_add_candidate(Suggestion *suggestion, const char *name) {
    int distance = compute_edit_distance(suggestion->input, name);
    if (strlen(suggestion->input) > SUBSTRING_DISTANCE && strstr(name, suggestion->input)) {
        distance = MIN(distance, SUBSTRING_DISTANCE);
    }
    if (!suggestion->nearest_name || distance < suggestion->edit_distance) {
        suggestion->nearest_name = name;
        suggestion->edit_distance = distance;
    }
}
