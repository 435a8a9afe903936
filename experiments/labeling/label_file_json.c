// JSON label files: an array of records, one record a line, or pandas' object of columns. A record
// may be a task of Label Studio's JSON or JSON-MIN export.
#include "core/base/string_buffer.h"
#include "experiments/labeling/column_names.h"
#include "experiments/labeling/column_selection.h"
#include "experiments/labeling/json_table.h"
#include "experiments/labeling/label_studio.h"

// JSON-MIN has the task's data, then "id", then the controls, then "annotator". Returns the "id"
// member, or nullptr if the keys are not in that order.
static const Json *find_end_of_data(const Json *task) {
    const Json *id = json_get(task, "id");
    bool is_task =
        json_get(task, "image") || json_get(task, "item_id") || json_get(task, "annotation_id");
    for (const Json *member = id; member && is_task; member = json_get_next(member)) {
        if (string_equals(json_get_key(member), "annotator")) {
            return id;
        }
    }
    return nullptr;
}

static bool is_needed_data(const Json *member, LabelColumnNames requested) {
    const char *key = json_get_key(member);
    LabelRow header = {.cells = &key, .cell_count = 1};
    return column_name_has_kind(key, COLUMN_METADATA) || column_name_has_kind(key, COLUMN_FILE) ||
           string_equals(key, LABEL_STUDIO_CONTROL) ||
           (requested.file && column_find_by_name(header, requested.file) >= 0) ||
           (requested.label && column_find_by_name(header, requested.label) >= 0) ||
           (json_is_string(member) && column_value_is_image_path(json_as_string(member)));
}

// Imported data could be mistaken for annotations.
static void remove_imported_data(Json *task, const Json *end_of_data, LabelColumnNames requested) {
    for (Json *member = json_get_first(task); member != end_of_data;) {
        Json *next_member = json_get_next(member);
        if (!is_needed_data(member, requested)) {
            json_remove(task, json_get_key(member));
        }
        member = next_member;
    }
}

static bool add_flat_records(LabelFile *file, const Json *records, Error *error) {
    JsonTable rows = json_table_create(file, json_get_length(records));
    JSON_EACH (record, records) {
        const Json *end_of_data = find_end_of_data(record);
        if (end_of_data) {
            remove_imported_data(record, end_of_data, file->requested_columns);
        }
        rows.table.is_export |=
            end_of_data || (json_get(record, "image") && json_get(record, "id"));
        if (!json_table_add_row(&rows, record, rows.table.is_export ? "task" : "record", error)) {
            return false;
        }
    }
    LabelColumns columns;
    return column_selection_find_all(&rows.table, file, &columns, error) &&
           label_table_add_records(&rows.table, columns, file, error);
}

static Json *parse_lines(const char *text, Error *error) {
    OWNED(Json) *records = json_create_array();
    for (int line_number = 1; *text; line_number++) {
        size_t length = strcspn(text, "\r\n");
        if (strspn(text, " \t") < length &&
            !json_append(records, json_parse(text, length, error))) {
            error_prepend(error, "in the record on line %d", line_number);
            return nullptr;
        }
        text += length;
        text += string_starts_with(text, "\r\n") ? 2 : *text != '\0';
    }
    return TAKE(records);
}

// JSON Lines has a complete value on its first line, and more after it.
static bool is_json_lines(const char *text) {
    static constexpr char WHITESPACE[] = " \t\r\n";
    text += strspn(text, WHITESPACE);
    size_t length = strcspn(text, "\r\n");
    const char *remainder = text + length;
    if (*text != '{' || !remainder[strspn(remainder, WHITESPACE)]) {
        return false;
    }
    OWNED(Json) *first_value = json_parse_trusted_bytes(text, length);
    return first_value != nullptr;
}

static bool is_object_of_columns(const Json *object) {
    JSON_EACH (column, object) {
        if (!json_is_object(column) ||
            json_get_length(column) != json_get_length(json_get_first(object))) {
            return false;
        }
    }
    return json_get_first(object) != nullptr;
}

// From {"file": {"0": "a.jpg"}, "label": {"0": "cat"}}, as pandas' to_json writes by default.
static Json *transpose_columns(const Json *object, Error *error) {
    OWNED(Json) *records = json_create_array();
    const Json *first_column = json_get_first(object);
    for (int index = json_get_length(first_column); index > 0; index--) {
        json_append(records, json_create_object());
    }
    JSON_EACH (column, object) {
        Json *record = json_get_first(records);
        const Json *first_value = json_get_first(first_column);
        JSON_EACH (value, column) {
            if (!string_equals(json_get_key(value), json_get_key(first_value))) {
                json_set_error(error, value, "the row \"%s\" is \"%s\" in the first column",
                               json_get_key(value), json_get_key(first_value));
                return nullptr;
            }
            json_set(record, json_get_key(column), json_copy(value));
            record = json_get_next(record);
            first_value = json_get_next(first_value);
        }
    }
    return TAKE(records);
}

// Returns an array.
static Json *parse_records(const char *text, Error *error) {
    if (is_json_lines(text)) {
        return parse_lines(text, error);
    }
    OWNED(Json) *value = json_parse(text, strlen(text), error);
    if (!value || json_is_array(value)) {
        return TAKE(value);
    }
    if (json_is_object(value) && is_object_of_columns(value)) {
        return transpose_columns(value, error);
    }
    if (json_is_array(json_get(value, "data")) || json_is_array(json_get_first(value))) {
        error_set(error, ERROR_INVALID_INPUT,
                  "this JSON object is not a list of labels; write an array with one object for "
                  "each image, as pandas does with orient=\"records\"");
        return nullptr;
    }
    Json *records = json_create_array();
    json_append(records, TAKE(value));
    return records;
}

bool label_file_parse_json(LabelFile *file, const char *text, Error *error) {
    OWNED(Json) *records = parse_records(text, error);
    if (!records) {
        return error_add_context(error, "%s", file->path);
    }
    const Json *first_record = json_get_first(records);
    if (!first_record) {
        return true;
    }
    if (json_is_object(json_get(first_record, "data"))) {
        return label_file_add_tasks(file, records, error);
    }
    return add_flat_records(file, records, error);
}
