#include "experiments/labeling/json_table.h"

#include "core/base/string_buffer.h"

// A row takes memory for every column, also for those of other rows.
constexpr int MAX_COLUMN_COUNT = 1024;

JsonTable json_table_create(const LabelFile *file, int max_row_count) {
    AllocationList *allocations = file->allocations;
    const char **names = ALLOCATION_LIST_NEW(allocations, const char *, MAX_COLUMN_COUNT);
    return (JsonTable){
        .allocations = allocations,
        .table = {.header = {.cells = names, .location = file->path},
                  .rows = ALLOCATION_LIST_NEW(allocations, LabelRow, max_row_count)},
        .columns_by_name = hash_map_create(MAX_COLUMN_COUNT + 1, allocations),
    };
}

// A value other than a string is serialized, as in Label Studio's CSV export.
static const char *format_cell(const Json *value, AllocationList *allocations) {
    if (json_is_string(value)) {
        return json_as_string(value);
    }
    return json_is_null(value) ? "" : allocation_list_add(allocations, json_format(value));
}

bool json_table_add_row(JsonTable *table, const Json *object, const char *row_noun, Error *error) {
    LabelRow *header = &table->table.header;
    char *location =
        string_format("%s, %s %d", header->location, row_noun, table->table.row_count + 1);
    LabelRow row = {
        .cells = ALLOCATION_LIST_NEW(table->allocations, const char *,
                                     header->cell_count + json_get_length(object)),
        .location = allocation_list_add(table->allocations, location),
    };
    if (!json_is_object(object)) {
        return error_set_invalid_input(error, "%s is not a JSON object with a file and a label",
                                       location);
    }
    JSON_EACH (member, object) {
        Hash key = hash_string((Hash){}, json_get_key(member));
        int column = *hash_map_add(&table->columns_by_name, key, header->cell_count);
        if (column == MAX_COLUMN_COUNT) {
            return error_set_invalid_input(
                error, "%s: the file has more than the limit of %d distinct keys", location,
                MAX_COLUMN_COUNT);
        }
        if (column == header->cell_count) {
            header->cells[header->cell_count++] = json_get_key(member);
        }
        while (row.cell_count <= column) {
            row.cells[row.cell_count++] = "";
        }
        row.cells[column] = format_cell(member, table->allocations);
    }
    table->table.rows[table->table.row_count++] = row;
    return true;
}
