#include "core/options/options.h"

#include <assert.h>

#include "core/base/memory.h"

int options_find_choice(const char *choices, const char *text) {
    size_t length = strlen(text);
    for (int index = 0;; index++) {
        size_t choice_length = strcspn(choices, "|");
        if (choice_length == length && strncmp(choices, text, length) == 0) {
            return index;
        }
        if (!choices[choice_length]) {
            return -1;
        }
        choices += choice_length + 1;
    }
}

static int convert_to_int(const Option *option, const Json *value) {
    return option->type == OPTION_CHOICE
               ? options_find_choice(option->choices, json_as_string(value))
               : (int)json_as_double(value);
}

static void store_field(const Option *option, const Json *value, void *field) {
    switch (option->field.type) {
    case FIELD_NONE:
        break;
    case FIELD_INT:
        *(int *)field = convert_to_int(option, value);
        break;
    case FIELD_DOUBLE:
        *(double *)field = json_as_double(value);
        break;
    case FIELD_BOOL:
        *(bool *)field = json_is_true(value);
        break;
    case FIELD_STRING:
        *(const char **)field = json_as_string(value);
        break;
    case FIELD_JSON:
        *(const Json **)field = value;
        break;
    case FIELD_OPTIONAL_INT:
        *(OptionalInt *)field =
            (OptionalInt){.is_set = true, .value = convert_to_int(option, value)};
        break;
    case FIELD_OPTIONAL_DOUBLE:
        *(OptionalDouble *)field = (OptionalDouble){.is_set = true, .value = json_as_double(value)};
        break;
    case FIELD_OPTIONAL_BOOL:
        *(OptionalBool *)field = (OptionalBool){.is_set = true, .value = json_is_true(value)};
        break;
    }
}

void options_bind(const Option *table, const Json *resolved, void *target) {
    for (const Option *option = table; option && option->name; option++) {
        const Json *value = json_get(resolved, option->name);
        if (value) {
            store_field(option, value, (char *)target + option->field.offset);
        }
    }
}

static bool is_valid_value(const Option *option, const Json *value) {
    switch (option->type) {
    case OPTION_INT:
        return json_is_integer_in_range(value, option->min, option->max);
    case OPTION_DOUBLE:
        return json_is_number(value) && json_as_double(value) >= option->min &&
               json_as_double(value) <= option->max;
    case OPTION_BOOL:
        return json_is_bool(value);
    case OPTION_STRING:
        return json_is_string(value) && *json_as_string(value);
    case OPTION_CHOICE:
        return json_is_string(value) &&
               options_find_choice(option->choices, json_as_string(value)) >= 0;
    case OPTION_NESTED:
        break;
    }
    return true;
}

// The caller frees the result.
static char *describe_valid_values(const Option *option) {
    switch (option->type) {
    case OPTION_INT:
        return string_format("a whole number from %.0f to %.0f", option->min, option->max);
    case OPTION_DOUBLE:
        return string_format("a number from %g to %g", option->min, option->max);
    case OPTION_BOOL:
        return string_copy("true or false");
    case OPTION_STRING:
        return string_copy("text in double quotes, not empty");
    case OPTION_CHOICE:
        return string_format("one of %s", option->choices);
    case OPTION_NESTED:
        break;
    }
    return string_copy("any JSON value");
}

static bool check_value(const Option *option, const Json *value, const char *owner_name,
                        Error *error) {
    assert((option->type != OPTION_INT && option->type != OPTION_DOUBLE) ||
           option->min < option->max);
    if (is_valid_value(option, value)) {
        return true;
    }
    AUTO_FREE char *expected = describe_valid_values(option);
    AUTO_FREE char *actual = json_format(value);
    return error_set_at_json(error, value, "\"%s\" of %s must be %s, not %.60s", option->name,
                             owner_name, expected, actual);
}

static bool check_member(const Option *const *tables, const Json *member, const char *owner_name,
                         Error *error) {
    const char *key = json_get_key(member);
    Suggestion suggestion = {.input = key};
    for (const Option *const *table = tables; *table; table++) {
        for (const Option *option = *table; option->name; option++) {
            if (string_equals(option->name, key)) {
                return check_value(option, member, owner_name, error);
            }
            suggestion_add_candidate(&suggestion, option->name);
        }
    }
    if (!suggestion.nearest_name) {
        return error_set_at_json(error, member, "%s has no options, so no \"%s\"", owner_name, key);
    }
    return error_set_at_json(error, member, "%s has no key \"%s\"; the nearest is \"%s\"",
                             owner_name, key, suggestion.nearest_name);
}

Json *options_resolve(const Option *const *tables, const Json *user_options, const char *owner_name,
                      Error *error) {
    if (!tables[0]) {
        tables++;
    }
    if (user_options && !json_is_object(user_options)) {
        json_set_error(error, user_options, "%s must be an object, in { }", owner_name);
        return nullptr;
    }
    JSON_EACH (member, user_options) {
        if (!check_member(tables, member, owner_name, error)) {
            return nullptr;
        }
    }
    Json *resolved = json_create_object();
    for (const Option *const *table = tables; *table; table++) {
        for (const Option *option = *table; option->name; option++) {
            const Json *value = json_get(user_options, option->name);
            if (value) {
                json_set(resolved, option->name, json_copy(value));
            } else if (option->default_value) {
                json_set(resolved, option->name, json_parse_trusted(option->default_value));
            }
        }
    }
    return resolved;
}

Json *options_expand(const Json *user_value, const char *name_key, const char *default_name,
                     const char *owner_name, Error *error) {
    bool is_object = json_is_object(user_value);
    OWNED(Json) *object = is_object ? json_copy(user_value) : json_create_object();
    if (user_value && !is_object) {
        json_set(object, name_key, json_copy(user_value));
    }
    // options_apply_assignment expands every short form with the key "name".
    if (!json_get(object, name_key) && json_get(object, "name")) {
        json_set(object, name_key, json_detach(object, "name"));
    }
    if (!json_get(object, name_key) && default_name) {
        json_set(object, name_key, json_create_string(default_name));
    }
    if (!json_is_string(json_get(object, name_key))) {
        json_set_error(error, user_value, "%s must be a name, or an object with a \"%s\"",
                       owner_name, name_key);
        return nullptr;
    }
    return TAKE(object);
}

static const void *get_entry(const void *entries, size_t stride, int index) {
    if (stride == 0) {
        return ((const void *const *)entries)[index];
    }
    return (const char *)entries + index * stride;
}

const void *options_find(const void *entries, int entry_count, size_t stride, const Json *name,
                         const char *entry_kind, Error *error) {
    assert(json_is_string(name));
    Suggestion suggestion = {.input = json_as_string(name)};
    for (int index = 0; index < entry_count; index++) {
        const void *entry = get_entry(entries, stride, index);
        const char *entry_name = *(const char *const *)entry;
        if (string_equals(entry_name, suggestion.input)) {
            return entry;
        }
        suggestion_add_candidate(&suggestion, entry_name);
    }
    json_set_error(error, name, "there is no %s \"%s\"; the nearest is \"%s\" (%s shows all)",
                   entry_kind, suggestion.input, suggestion.nearest_name, OPERATION_NAME("list"));
    return nullptr;
}

void options_append_help(const Option *table, int indent_width, StringBuffer *output) {
    for (const Option *option = table; option && option->name; option++) {
        string_buffer_append_format(output, "%*s%s", indent_width, "", option->name);
        if (option->default_value) {
            string_buffer_append_format(output, " = %s", option->default_value);
        }
        string_buffer_append_format(output, ": %s", option->help);
        if (option->choices) {
            string_buffer_append_format(output, " (%s)", option->choices);
        }
        string_buffer_append_string(output, "\n");
    }
}

Json *options_describe(const Option *table) {
    Json *description = json_create_object();
    for (const Option *option = table; option && option->name; option++) {
        Json *entry = json_add_object(description, option->name);
        json_set(entry, "default",
                 json_parse_trusted(option->default_value ? option->default_value : "null"));
        json_add_string(entry, "help", option->help);
        if (option->choices) {
            json_add_string(entry, "choices", option->choices);
        }
    }
    return description;
}
