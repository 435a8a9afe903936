// Building and comparing strings, and finding the name nearest to a misspelled one.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "core/base/error.h"

// A growing string. Starts as {}; `data` is null-terminated after the first append, even of
// nothing.
typedef struct {
    char *data;
    size_t length;
    size_t capacity;
} StringBuffer;

void string_buffer_append(StringBuffer *buffer, const char *bytes, size_t length);
void string_buffer_append_string(StringBuffer *buffer, const char *text);
void string_buffer_append_format(StringBuffer *buffer, const char *format, ...) PRINTF_LIKE(2);
[[gnu::format(printf, 2, 0)]] void
string_buffer_append_va_list(StringBuffer *buffer, const char *format, va_list arguments);
// Frees the data, and leaves the buffer empty.
void string_buffer_deinit(StringBuffer *buffer);

// These return a new string, which the caller frees.
[[gnu::returns_nonnull]] char *string_format(const char *format, ...) PRINTF_LIKE(1);
[[gnu::returns_nonnull]] char *string_copy(const char *text);

static inline bool string_equals(const char *left, const char *right) {
    return strcmp(left, right) == 0;
}

bool string_starts_with(const char *text, const char *prefix);
bool string_ends_with(const char *text, const char *suffix);
// For qsort and bsearch on an array of strings.
int string_compare_pointers(const void *left, const void *right);
// Sorts `strings`, and returns one that occurs twice, or nullptr.
const char *string_find_duplicate(char **strings, size_t count);

// Starts as {.input = ...}. `nearest_name` is nullptr until a candidate has been added.
typedef struct {
    const char *input;
    const char *nearest_name;
    int edit_distance;
} Suggestion;

// Borrows `name`. Among equally near names, the first is kept.
void suggestion_add_candidate(Suggestion *suggestion, const char *name);
