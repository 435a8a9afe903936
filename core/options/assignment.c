#include "core/options/assignment.h"

#include "core/base/string_buffer.h"

constexpr size_t MAX_ASSIGNMENT_BYTES = 1 << 20;
// Longer paths are truncated, which bounds the recursion.
constexpr int MAX_PATH_LENGTH = 2 * JSON_MAX_DEPTH;

// The first item of `array` with this label or, among those without a label, this name; or -1.
static int find_named_item(const Json *array, const char *name) {
    int index = 0;
    JSON_EACH (item, array) {
        const Json *label = json_get(item, json_get(item, "label") ? "label" : "name");
        const char *text = json_as_string(json_is_object(item) ? label : item);
        if (text && string_equals(text, name)) {
            return index;
        }
        index++;
    }
    return -1;
}

static bool assign_at_path(Json *parent, const char *path, const Json *value, Error *error) {
    const char *dot = strchr(path, '.');
    const char *remaining_path = dot ? dot + 1 : nullptr;
    AUTO_FREE char *component = string_format("%.*s", (int)strcspn(path, "."), path);
    char *digits_end;
    long index = strtol(component, &digits_end, 10);
    bool is_key = *digits_end != '\0';

    bool is_in_array = json_is_array(parent);
    if (is_in_array) {
        int length = json_get_length(parent);
        if (is_key) {
            index = remaining_path ? find_named_item(parent, component) : -1;
        }
        if (is_key && index < 0 && length == 1 && json_is_object(json_get_first(parent))) {
            return assign_at_path(json_get_first(parent), path, value, error);
        }
        if (!*component || index < 0 || index >= length) {
            return error_set_invalid_input(
                error,
                "\"%s\" is not an index into a list of %d (count from 0), nor an item's label",
                component, length);
        }
    }
    Json *child = is_in_array ? json_get_item(parent, (int)index) : json_get(parent, component);
    if (remaining_path && (json_is_object(child) || json_is_array(child))) {
        return assign_at_path(child, remaining_path, value, error);
    }
    if (!remaining_path && !value) {
        if (is_in_array) {
            return error_set_invalid_input(error, "item %ld of a list has no default", index);
        }
        json_remove(parent, component);
        return true;
    }

    Json *replacement = remaining_path ? json_create_object() : json_copy(value);
    if (remaining_path && json_is_string(child)) {
        json_set(replacement, "name", json_copy(child));
    }
    if (is_in_array) {
        json_set_item(parent, (int)index, replacement);
    } else {
        json_set(parent, component, replacement);
    }
    return !remaining_path || assign_at_path(replacement, remaining_path, value, error);
}

bool options_assign_value(Json *root, const char *path, const Json *value, Error *error) {
    AUTO_FREE char *truncated_path = string_format("%.*s", MAX_PATH_LENGTH, path);
    return assign_at_path(root, truncated_path, value, error);
}

// Text that starts like an object or an array must be valid JSON.
static Json *parse_value(const char *text, Error *error) {
    Json *value = json_parse(text, strlen(text), error);
    if (value) {
        json_clear_locations(value); // they would be mistaken for lines of the config file
        return value;
    }
    return *text == '{' || *text == '[' ? nullptr : json_create_string(text);
}

bool options_apply_assignment(Json *root, const char *assignment, Error *error) {
    const char *equals_sign = strchr(assignment, '=');
    if (!equals_sign || equals_sign == assignment || strlen(assignment) > MAX_ASSIGNMENT_BYTES) {
        return error_set_invalid_input(
            error, PARAMETER_NAME("set") " %.80s: write it as key.path=value", assignment);
    }
    int path_length = (int)(equals_sign - assignment);
    AUTO_FREE char *path = string_format("%.*s", path_length, assignment);
    OWNED(Json) *value = parse_value(equals_sign + 1, error);
    if (!value || !options_assign_value(root, path, value, error)) {
        return error_add_context(error, PARAMETER_NAME("set") " %s", assignment);
    }
    return true;
}
