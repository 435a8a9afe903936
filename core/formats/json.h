// JSON values, on cJSON. The parser is strict (no repeated keys, no trailing text), and records the
// line and column of every value for error messages.
#pragma once

#include <stddef.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/memory.h"

typedef struct cJSON Json;

// Creating and modifying (json_build.c).

// Destroy the result, or add it to a container.
Json *json_create_object(void);
Json *json_create_array(void);
Json *json_create_string(const char *text);
Json *json_create_number(double number);
// null for a NaN.
Json *json_create_number_or_null(double number);
Json *json_create_bool(bool value);
Json *json_create_null(void);
Json *json_from_strings(const char *const *strings, int count);
Json *json_from_ints(const int *values, int count);
Json *json_from_floats(const float *values, int count);
Json *json_from_doubles(const double *values, int count);
// A deep copy; nullptr for nullptr.
Json *json_copy(const Json *json);

void json_destroy(Json *json);
DEFINE_CLEANUP(Json, json_destroy)

// These append a key that `object` does not have yet.
void json_add_number(Json *object, const char *key, double number);
void json_add_string(Json *object, const char *key, const char *text);
void json_add_bool(Json *object, const char *key, bool value);
Json *json_add_object(Json *object, const char *key);
Json *json_add_array(Json *object, const char *key);
// Borrows `value`, which must outlive `object`.
void json_add_reference(Json *object, const char *key, const Json *value);

// Adds or replaces a key, and adopts `value`.
void json_set(Json *object, const char *key, Json *value);
// The same for the result of a call that may fail. Returns false if `value` is nullptr.
bool json_set_if_present(Json *object, const char *key, Json *value);
// Adopts `item`. Returns false if it is nullptr.
bool json_append(Json *array, Json *item);
// Replaces an existing item, and adopts `item`.
void json_set_item(Json *array, int index, Json *item);

// The caller owns the detached value; nullptr if the key is absent.
Json *json_detach(Json *object, const char *key);
void json_remove(Json *object, const char *key);

// Reading (json_access.c). These accept nullptr, and give false, 0, nullptr or NaN for a value of
// another type.

bool json_is_object(const Json *value);
bool json_is_array(const Json *value);
bool json_is_string(const Json *value);
bool json_is_number(const Json *value);
bool json_is_bool(const Json *value);
bool json_is_true(const Json *value);
bool json_is_false(const Json *value);
bool json_is_null(const Json *value);
bool json_is_integer_in_range(const Json *value, double min, double max);
bool json_is_string_array(const Json *value);
bool json_equals(const Json *left, const Json *right);

char *json_as_string(const Json *value);
double json_as_double(const Json *value);
// An array of integers, as a C array that the caller frees.
int *json_to_ints(const Json *array);

// These take time linear in the length; iterate with JSON_EACH.
int json_get_length(const Json *container);
Json *json_get_item(const Json *container, int index);

Json *json_get_first(const Json *container);
Json *json_get_next(const Json *item);
char *json_get_key(const Json *member);
#define JSON_EACH(item, container)                                                                 \
    for (Json *item = json_get_first(container); item; item = json_get_next(item))

// nullptr if the key is absent.
Json *json_get(const Json *object, const char *key);
// For keys that have been validated, or that this program wrote. An absent one reads as 0 or "".
int json_get_int(const Json *object, const char *key);
double json_get_double(const Json *object, const char *key);
const char *json_get_string(const Json *object, const char *key);
bool json_get_bool(const Json *object, const char *key);

// Serializing (json_writer.c).

// The caller frees the text. json_format gives nullptr for nullptr.
char *json_format(const Json *json);
char *json_format_indented(const Json *json);
[[nodiscard]] bool json_write(const char *path, const Json *json, Error *error);
// Hashes the text that json_format gives, so the order of keys matters.
Hash hash_json(Hash hash, const Json *json);

// Parsing (json_parser.c).

// A byte-order mark is skipped. Nesting is limited to JSON_MAX_DEPTH levels, and a file to 16 MB.
constexpr int JSON_MAX_DEPTH = 64;
[[nodiscard]] Json *json_parse(const char *text, size_t length, Error *error);
[[nodiscard]] Json *json_read(const char *path, Error *error);
// For text that this program wrote: no size limit and no locations. nullptr if it is invalid.
Json *json_parse_trusted(const char *text);
Json *json_parse_trusted_bytes(const char *text, size_t length);

// Sets ERROR_INVALID_INPUT, with the line and column of `value` if json_parse produced it.
void json_set_error(Error *error, const Json *value, const char *format, ...) PRINTF_LIKE(3);
#define error_set_at_json(error, ...) (json_set_error(error, __VA_ARGS__), false)
// Makes json_set_error omit the line and column for `value` and all its descendants.
void json_clear_locations(Json *value);
