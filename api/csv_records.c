#include "api/csv_records.h"

#include <csv.h>

#include "core/os/file.h"

constexpr size_t MAX_FILE_BYTES = 1 << 30;

typedef struct {
    AllocationList cells; // row-major strings, starting with the header
    size_t column_count;
} CsvTable;

static void csv_table_deinit(CsvTable *table) {
    allocation_list_deinit(&table->cells);
}

static void append_cell(void *text, size_t length, void *table) {
    allocation_list_add(&((CsvTable *)table)->cells,
                        string_format("%.*s", (int)length, (const char *)text));
}

static void end_row(int, void *user_data) {
    CsvTable *table = user_data;
    if (table->column_count == 0) {
        table->column_count = table->cells.block_count;
    }
}

static bool parse_table(const StringBuffer *text, CsvTable *table) {
    [[gnu::cleanup(csv_free)]] struct csv_parser parser;
    csv_init(&parser, CSV_STRICT);
    size_t parsed_bytes = csv_parse(&parser, text->data, text->length, append_cell, end_row, table);
    if (csv_error(&parser) == CSV_ENOMEM) {
        memory_report_exhaustion(0);
    }
    return parsed_bytes == text->length && csv_fini(&parser, append_cell, end_row, table) == 0 &&
           table->column_count > 0 && table->cells.block_count % table->column_count == 0;
}

static Json *parse_cell(const char *cell) {
    Error syntax_error; // the cell is then a string
    return json_parse(cell, strlen(cell), &syntax_error);
}

static bool has_only_type(const CsvTable *table, size_t column, bool (*is_type)(const Json *)) {
    for (size_t i = table->column_count + column; i < table->cells.block_count;
         i += table->column_count) {
        const char *cell = table->cells.blocks[i];
        OWNED(Json) *value = parse_cell(cell);
        if (*cell && !is_type(value)) {
            return false;
        }
    }
    return true;
}

static Json *convert_cell(const char *cell, bool is_string) {
    if (!*cell) {
        return json_create_null();
    }
    return is_string ? json_create_string(cell) : parse_cell(cell);
}

static Json *convert_table(const CsvTable *table) {
    AUTO_FREE bool *is_string = NEW(bool, table->column_count);
    for (size_t column = 0; column < table->column_count; column++) {
        is_string[column] = !has_only_type(table, column, json_is_number) &&
                            !has_only_type(table, column, json_is_bool);
    }
    void *const *cells = table->cells.blocks;
    OWNED(Json) *records = json_create_array();
    for (size_t first = table->column_count; first < table->cells.block_count;
         first += table->column_count) {
        Json *record = json_create_object();
        json_append(records, record);
        for (size_t column = 0; column < table->column_count; column++) {
            json_set(record, cells[column], convert_cell(cells[first + column], is_string[column]));
        }
    }
    return TAKE(records);
}

Json *csv_read_records(const char *path, Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer text = {};
    if (!file_read(path, MAX_FILE_BYTES, &text, error)) {
        return nullptr;
    }
    [[gnu::cleanup(csv_table_deinit)]] CsvTable table = {};
    if (!parse_table(&text, &table)) {
        error_set(error, ERROR_SYSTEM, "%s is not a CSV table; run the experiment again", path);
        return nullptr;
    }
    return convert_table(&table);
}
