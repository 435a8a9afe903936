#include "tools/cli/flag.h"

static bool parse_choice(const Flag *flag, const char *text, int *choice_index, Error *error) {
    *choice_index = options_find_choice(flag->choices, text);
    if (*choice_index < 0) {
        return error_set_invalid_input(error, "--%s must be one of %s, not \"%s\"", flag->name,
                                       flag->choices, text);
    }
    return true;
}

static bool parse_int(const Flag *flag, const char *text, int *value, Error *error) {
    if (flag->choices) {
        return parse_choice(flag, text, value, error);
    }
    char *end;
    double number = (double)strtoll(text, &end, 10);
    if (*end || number < flag->min || number > flag->max) {
        return error_set_invalid_input(error,
                                       "--%s must be an integer from %.0f to %.0f, not \"%s\"",
                                       flag->name, flag->min, flag->max, text);
    }
    *value = (int)number;
    return true;
}

static bool parse_double(const Flag *flag, const char *text, double *value, Error *error) {
    char *end;
    *value = strtod(text, &end);
    bool is_in_range = *value >= flag->min && *value <= flag->max; // false for a NaN
    if (*end || !is_in_range) {
        return error_set_invalid_input(error, "--%s must be a number from %g to %g, not \"%s\"",
                                       flag->name, flag->min, flag->max, text);
    }
    return true;
}

// The capacity is the smallest power of two that holds the items. `allocations` cannot resize a
// block, so a full one is copied.
static void append_string(StringArray *array, const char *text, AllocationList *allocations) {
    int item_count = array->item_count;
    const char **items = (const char **)array->items;
    bool is_full = (item_count & (item_count - 1)) == 0;
    if (is_full) {
        items = ALLOCATION_LIST_NEW(allocations, const char *, MAX(2 * item_count, 1));
        for (int i = 0; i < item_count; i++) {
            items[i] = array->items[i];
        }
    }
    items[item_count] = text;
    *array = (StringArray){.items = items, .item_count = item_count + 1};
}

bool flag_store_value(const Flag *flag, const char *text, void *target, AllocationList *allocations,
                      Error *error) {
    void *field = (char *)target + flag->field.offset;
    switch (flag->field.type) {
    case FLAG_TYPE_SWITCH:
        *(bool *)field = true;
        return true;
    case FLAG_TYPE_INT:
        return parse_int(flag, text, field, error);
    case FLAG_TYPE_OPTIONAL_INT: {
        OptionalInt *optional = field;
        optional->is_set = true;
        return parse_int(flag, text, &optional->value, error);
    }
    case FLAG_TYPE_DOUBLE:
        return parse_double(flag, text, field, error);
    case FLAG_TYPE_STRING:
        *(const char **)field = text;
        return true;
    case FLAG_TYPE_STRING_ARRAY:
        append_string(field, text, allocations);
        return true;
    case FLAG_TYPE_CUSTOM:
        return flag->parse(text, field, error);
    }
    unreachable();
}
