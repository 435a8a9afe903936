// A flag or an operand: its help text, its valid values, and the struct member that receives it.
#pragma once

#include <limits.h>

#include "core/options/options.h"
#include "experiments/workflows/arguments.h"

typedef enum {
    FLAG_TYPE_SWITCH,       // takes no value
    FLAG_TYPE_INT,          // also an `enum : int`, which receives an index into `choices`
    FLAG_TYPE_OPTIONAL_INT, // the same, where absence differs from every value
    FLAG_TYPE_DOUBLE,
    FLAG_TYPE_STRING,
    FLAG_TYPE_STRING_ARRAY, // may be repeated
    FLAG_TYPE_CUSTOM,       // converted by the flag's `parse`
} FlagType;

typedef struct {
    FlagType type;
    size_t offset;
} FlagField;

// The member's type determines how the value is parsed.
#define FLAG_FIELD(Struct, member)                                                                 \
    {.offset = offsetof(Struct, member),                                                           \
     .type = _Generic((Struct){}.member,                                                           \
         bool: FLAG_TYPE_SWITCH,                                                                   \
         int: FLAG_TYPE_INT,                                                                       \
         OptionalInt: FLAG_TYPE_OPTIONAL_INT,                                                      \
         double: FLAG_TYPE_DOUBLE,                                                                 \
         const char *: FLAG_TYPE_STRING,                                                           \
         StringArray: FLAG_TYPE_STRING_ARRAY)}
#define FLAG_CUSTOM_FIELD(Struct, member)                                                          \
    {.offset = offsetof(Struct, member), .type = FLAG_TYPE_CUSTOM}

// A table ends with {}.
typedef struct [[gnu::designated_init]] {
    const char *name;
    const char *value_name; // the placeholder in the help; nullptr for a switch
    const char *help;
    FlagField field;
    const char *default_value; // parsed if the flag is absent; nullptr leaves the field zero
    double min;                // for numbers, inclusive
    double max;                // for numbers, inclusive
    const char *choices;       // "one|two"
    bool (*parse)(const char *text, void *field, Error *error);
    bool is_required;
    // For a string array: it also receives the surplus operands that follow it, as from a glob.
    bool accepts_multiple_values;
} Flag;

// Validates `text` and stores it in the struct at `target`, which then borrows `text`. String
// arrays are allocated in `allocations`.
[[nodiscard]] bool flag_store_value(const Flag *flag, const char *text, void *target,
                                    AllocationList *allocations, Error *error);
