#include "experiments/labeling/label_value.h"

#include "core/base/string_buffer.h"
#include "experiments/labeling/normalize.h"

static const char *join_taxonomy_path(const Json *path, AllocationList *allocations) {
    StringBuffer name = {};
    string_buffer_append(&name, "", 0);
    JSON_EACH (node, path) {
        string_buffer_append_format(&name, "%s%s", node == json_get_first(path) ? "" : "/",
                                    json_as_string(node));
    }
    return allocation_list_add(allocations, name.data);
}

const char *label_value_from_json(const Json *value, const char *location,
                                  AllocationList *allocations, Error *error) {
    if (!value || json_is_null(value)) {
        return "";
    }
    if (json_is_string(value)) {
        return allocation_list_add(allocations, string_copy(json_as_string(value)));
    }
    if (json_is_number(value) || json_is_bool(value)) {
        return allocation_list_add(allocations, json_format(value));
    }
    const Json *list = json_get(value, json_get(value, "taxonomy") ? "taxonomy" : "choices");
    // Nested choices are paths too.
    if (json_get_length(list) == 1 && json_is_string_array(json_get_first(list))) {
        return join_taxonomy_path(json_get_first(list), allocations);
    }
    list = json_is_array(value) ? value : list;
    if (!json_is_array(list)) {
        error_set(error, ERROR_INVALID_INPUT,
                  "%s: the label is neither a choice nor a taxonomy path; label whole images with "
                  "a Choices or Taxonomy control",
                  location);
        return nullptr;
    }
    if (json_get_length(list) > 1) {
        error_set(error, ERROR_INVALID_INPUT, "%s has several labels for one image; choose one",
                  location);
        return nullptr;
    }
    return label_value_from_json(json_get_first(list), location, allocations, error);
}

const char *label_value_from_cell(const char *cell, const char *location,
                                  AllocationList *allocations, Error *error) {
    char *serialized = normalize_trim(cell, allocations);
    if (*serialized != '[' && *serialized != '{') {
        return cell;
    }
    // pandas writes lists and dictionaries with Python's quotes.
    if (!strchr(serialized, '"')) {
        for (char *quote = strchr(serialized, '\''); quote; quote = strchr(quote, '\'')) {
            *quote = '"';
        }
    }
    Error ignored; // a cell that is not JSON is a plain label
    OWNED(Json) *value = json_parse(serialized, strlen(serialized), &ignored);
    if (!value) {
        return cell;
    }
    return label_value_from_json(value, location, allocations, error);
}
