// Option tables. One table drives validation, defaults, typed fields and help. Resolved options
// are a JSON object in the table's order, so equal settings always hash alike.
#pragma once

#include "core/base/string_buffer.h"
#include "core/formats/json.h"

typedef enum {
    OPTION_INT,
    OPTION_DOUBLE,
    OPTION_BOOL,
    OPTION_STRING,
    OPTION_CHOICE,
    OPTION_NESTED // checked by the table's owner
} OptionType;

// For an option without a default.
typedef struct {
    bool is_set;
    int value;
} OptionalInt;

typedef struct {
    bool is_set;
    double value;
} OptionalDouble;

typedef struct {
    bool is_set;
    bool value;
} OptionalBool;

typedef enum {
    FIELD_NONE,
    FIELD_INT, // also an `enum : int`, which receives the index of an OPTION_CHOICE
    FIELD_DOUBLE,
    FIELD_BOOL,
    FIELD_STRING,
    FIELD_JSON,
    FIELD_OPTIONAL_INT,
    FIELD_OPTIONAL_DOUBLE,
    FIELD_OPTIONAL_BOOL,
} FieldType;

// Where options_bind stores an option.
typedef struct {
    FieldType type;
    size_t offset;
} OptionField;

#define OPTION_FIELD(Struct, member)                                                               \
    {.offset = offsetof(Struct, member),                                                           \
     .type = _Generic((Struct){}.member,                                                           \
         int: FIELD_INT,                                                                           \
         double: FIELD_DOUBLE,                                                                     \
         bool: FIELD_BOOL,                                                                         \
         const char *: FIELD_STRING,                                                               \
         const Json *: FIELD_JSON,                                                                 \
         OptionalInt: FIELD_OPTIONAL_INT,                                                          \
         OptionalDouble: FIELD_OPTIONAL_DOUBLE,                                                    \
         OptionalBool: FIELD_OPTIONAL_BOOL)}

// A table ends with {}.
typedef struct [[gnu::designated_init]] {
    const char *name;
    OptionType type;
    const char *default_value; // JSON text; nullptr leaves the key out
    const char *help;
    double min;          // required for OPTION_INT and OPTION_DOUBLE; inclusive
    double max;          // likewise
    const char *choices; // for OPTION_CHOICE: "one|two"
    OptionField field;
} Option;

// A nullptr-terminated list of tables. Only the first may be nullptr itself.
#define OPTION_TABLES(...) ((const Option *const[]){__VA_ARGS__, nullptr})

// Validates `user_options`, which may be nullptr, and returns them with the defaults as a new
// object. `owner_name` names the object in messages.
[[nodiscard]] Json *options_resolve(const Option *const *tables, const Json *user_options,
                                    const char *owner_name, Error *error);

// Stores the options that `resolved`, from options_resolve, has for `table` in the struct at
// `target`. Strings and JSON values borrow from `resolved`. The field of an absent option keeps its
// value.
void options_bind(const Option *table, const Json *resolved, void *target);

// The index of `text` in `choices` ("one|two"), or -1.
int options_find_choice(const char *choices, const char *text);

// Expands the short forms that select a plug-in: "name", {"<name_key>": "name", ...} or, if there
// is a `default_name`, nullptr. Returns a new object in which `name_key` has a string value.
[[nodiscard]] Json *options_expand(const Json *user_value, const char *name_key,
                                   const char *default_name, const char *owner_name, Error *error);

// Finds the string `name` among `entry_count` structs whose first member is their name. They are
// `stride` bytes apart or, if that is 0, `entries` is an array of pointers to them. `entry_kind`,
// such as "strategy", is for the error message.
[[nodiscard]] const void *options_find(const void *entries, int entry_count, size_t stride,
                                       const Json *name, const char *entry_kind, Error *error);
#define OPTIONS_FIND(entries, entry_count, ...)                                                    \
    options_find(entries, entry_count, sizeof *(entries), __VA_ARGS__)
#define OPTIONS_FIND_POINTER(entries, entry_count, ...)                                            \
    options_find(entries, entry_count, 0, __VA_ARGS__)

// One line for each option. Here and below, `table` may be nullptr.
void options_append_help(const Option *table, int indent_width, StringBuffer *output);
// A new object with each option's default, help and choices.
Json *options_describe(const Option *table);
