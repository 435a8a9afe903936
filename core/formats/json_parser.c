// The functions of json.h that parse text and report locations in it. cJSON builds the tree; a
// second pass over the text then finds each value's line and column.
#include <stdarg.h>
#include <stdio.h>

#include "core/formats/json_internal.h"
#include "core/os/file.h"

constexpr size_t MAX_FILE_BYTES = 16 << 20;
constexpr char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

// cJSON keeps no locations, so a value's line and column are packed into `valueint`, which cJSON
// deprecates, does not rely on, and copies with the value. A spare bit of `type` marks it as set.
constexpr int HAS_LOCATION = 1 << 12;
constexpr int COLUMN_BITS = 12;
constexpr int MAX_COLUMN = (1 << COLUMN_BITS) - 1;
constexpr int MAX_LINE = (1 << 18) - 1;

typedef struct {
    const char *position;
    const char *end;
    int line;
    int column;
} Cursor;

static void advance_cursor(Cursor *cursor) {
    char character = *cursor->position;
    cursor->position++;
    bool is_utf8_continuation = (character & 0xc0) == 0x80;
    if (character == '\n') {
        cursor->line++;
        cursor->column = 1;
    } else if (!is_utf8_continuation) {
        cursor->column++;
    }
}

static bool is_whitespace(char character) {
    return (unsigned char)character <= ' ';
}

static bool is_delimiter(char character) {
    return is_whitespace(character) || strchr(",:]}", character);
}

static bool is_literal_character(char character) {
    return !is_delimiter(character);
}

static void skip_while(Cursor *cursor, bool (*predicate)(char)) {
    while (cursor->position < cursor->end && predicate(*cursor->position)) {
        advance_cursor(cursor);
    }
}

// Starts after the opening quote of a valid string, and ends after the closing one.
static void skip_string_content(Cursor *cursor) {
    while (*cursor->position != '"') {
        if (*cursor->position == '\\') {
            advance_cursor(cursor);
        }
        advance_cursor(cursor);
    }
    advance_cursor(cursor);
}

// Skips one token of valid JSON, and the delimiters after it.
static void skip_token(Cursor *cursor) {
    char first_character = *cursor->position;
    advance_cursor(cursor);
    if (first_character == '"') {
        skip_string_content(cursor);
    } else if (first_character != '{' && first_character != '[') {
        skip_while(cursor, is_literal_character);
    }
    skip_while(cursor, is_delimiter);
}

// By key, then by location.
static int compare_members(const void *left_pointer, const void *right_pointer) {
    const Json *left = *(const Json *const *)left_pointer;
    const Json *right = *(const Json *const *)right_pointer;
    int order = strcmp(left->string, right->string);
    return order != 0 ? order : left->valueint - right->valueint;
}

static bool check_unique_keys(const Json *object, Error *error) {
    AUTO_FREE const Json **members = NEW(const Json *, json_get_length(object));
    size_t member_count = 0;
    JSON_EACH (member, object) {
        members[member_count] = member;
        member_count++;
    }
    qsort(members, member_count, sizeof(const Json *), compare_members);
    for (size_t i = 1; i < member_count; i++) {
        if (string_equals(members[i - 1]->string, members[i]->string)) {
            return error_set_at_json(error, members[i], "the key \"%s\" is repeated; keep one",
                                     members[i]->string);
        }
    }
    return true;
}

// Traverses the tree and its text together. Fails on excessive depth and on repeated keys.
static bool record_locations(Json *value, Cursor *cursor, int depth, Error *error) {
    value->type |= HAS_LOCATION;
    value->valueint = MIN(cursor->line, MAX_LINE) << COLUMN_BITS | MIN(cursor->column, MAX_COLUMN);
    if (depth > JSON_MAX_DEPTH) {
        return error_set_at_json(error, value, "nested deeper than the limit of %d levels",
                                 JSON_MAX_DEPTH);
    }
    if (json_get_key(value)) {
        skip_token(cursor);
    }
    skip_token(cursor);
    JSON_EACH (child, value) {
        if (!record_locations(child, cursor, depth + 1, error)) {
            return false;
        }
    }
    return !json_is_object(value) || check_unique_keys(value, error);
}

static bool is_at_one_of(Cursor cursor, const char *characters) {
    return cursor.position < cursor.end && *cursor.position && strchr(characters, *cursor.position);
}

// Diagnoses the common mistakes. `cursor` is the start of the text, and cJSON stopped at `stop`.
static void set_syntax_error(Error *error, Cursor cursor, const char *stop) {
    // The last two characters before `cursor` that are not whitespace.
    Cursor previous = cursor;
    Cursor before_previous = cursor;
    for (; cursor.position < stop; advance_cursor(&cursor)) {
        if (!is_whitespace(*cursor.position)) {
            before_previous = previous;
            previous = cursor;
        }
    }
    // Where it expects a key, cJSON stops one character past the invalid one.
    if (is_at_one_of(previous, "/#'") ||
        (is_at_one_of(previous, "}") && is_at_one_of(before_previous, ","))) {
        cursor = previous;
        previous = before_previous;
    }
    skip_while(&cursor, is_whitespace);

    const char *cause = "this is not valid JSON; check the quotes, commas and brackets";
    if (is_at_one_of(cursor, "]}") && is_at_one_of(previous, ",")) {
        cause = "a trailing comma; remove it";
        cursor = previous;
    } else if (is_at_one_of(cursor, "/#")) {
        cause = "a comment, which JSON does not allow; remove it";
    } else if (is_at_one_of(cursor, "'")) {
        cause = "a single quote; JSON takes double quotes";
    } else if (cursor.position == cursor.end) {
        cause = "the text ends before the JSON is complete";
    } else if (is_at_one_of(cursor, "\"{") && is_at_one_of(previous, "\"]}0123456789e")) {
        cause = "a comma or colon is missing before this";
    }
    error_set(error, ERROR_INVALID_INPUT, "line %d, column %d: %s", cursor.line, cursor.column,
              cause);
}

Json *json_parse(const char *text, size_t length, Error *error) {
    if (memchr(text, '\0', length)) {
        error_set(error, ERROR_INVALID_INPUT, "this is not UTF-8 text; save it as UTF-8");
        return nullptr;
    }
    size_t mark_length = strlen(BYTE_ORDER_MARK);
    if (length >= mark_length && memcmp(text, BYTE_ORDER_MARK, mark_length) == 0) {
        text += mark_length;
        length -= mark_length;
    }
    // cJSON needs the terminator. The leading space keeps it from skipping a second mark.
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer copy = {};
    string_buffer_append_string(&copy, " ");
    string_buffer_append(&copy, text, length);
    Cursor cursor = {
        .position = copy.data + 1, .end = copy.data + copy.length, .line = 1, .column = 1};
    skip_while(&cursor, is_whitespace);
    const char *stop = cursor.position;
    OWNED(Json) *json = cJSON_ParseWithLengthOpts(copy.data, copy.length + 1, &stop, true);
    if (!json) {
        set_syntax_error(error, cursor, stop);
        return nullptr;
    }
    if (!record_locations(json, &cursor, 1, error)) {
        return nullptr;
    }
    return TAKE(json);
}

Json *json_read(const char *path, Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    if (!file_read(path, MAX_FILE_BYTES, &content, error)) {
        return nullptr;
    }
    Json *json = json_parse(content.data, content.length, error);
    if (!json) {
        error_prepend(error, "%s", path);
    }
    return json;
}

Json *json_parse_trusted(const char *text) {
    return cJSON_Parse(text);
}

Json *json_parse_trusted_bytes(const char *text, size_t length) {
    return cJSON_ParseWithLength(text, length);
}

void json_set_error(Error *error, const Json *value, const char *format, ...) {
    error->code = ERROR_INVALID_INPUT;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    if (value && (value->type & HAS_LOCATION)) {
        error_prepend(error, "line %d, column %d", value->valueint >> COLUMN_BITS,
                      value->valueint & MAX_COLUMN);
    }
}

void json_clear_locations(Json *value) {
    value->type &= ~HAS_LOCATION;
    JSON_EACH (child, value) {
        json_clear_locations(child);
    }
}
