// CSV and its relatives. The delimiter is the one that gives the best evidence of a header.
#include <csv.h>
#include <ctype.h>

#include "core/base/string_buffer.h"
#include "experiments/labeling/column_selection.h"
#include "experiments/labeling/csv_header.h"

typedef struct {
    AllocationList allocations;
    const char *path;
    char delimiter;
    LabelTable table; // until select_data_rows, all rows and no header
    CsvHeader header;
    LabelRow row; // the one being parsed
    int row_number;
    int last_terminator;
    bool has_open_quote;
} CsvReader;

static void csv_reader_deinit(CsvReader *reader) {
    allocation_list_deinit(&reader->allocations);
}

static void on_cell(void *bytes, size_t byte_count, void *user_data) {
    CsvReader *reader = user_data;
    LabelRow *row = &reader->row;
    GROW_ARRAY(row->cells, row->cell_count);
    char *cell = string_format("%.*s", (int)byte_count, byte_count ? (const char *)bytes : "");
    row->cells[row->cell_count++] = allocation_list_add(&reader->allocations, cell);
}

static void on_row(int terminator, void *user_data) {
    CsvReader *reader = user_data;
    LabelTable *table = &reader->table;
    LabelRow row = reader->row;
    bool ends_crlf = row.cell_count == 0 && terminator == '\n' && reader->last_terminator == '\r';
    reader->last_terminator = terminator;
    if (ends_crlf) {
        return;
    }
    reader->row = (LabelRow){};
    reader->row_number++;
    allocation_list_add(&reader->allocations, row.cells);
    row.location = allocation_list_add(
        &reader->allocations, string_format("%s, row %d", reader->path, reader->row_number));
    GROW_ARRAY(table->rows, table->row_count);
    table->rows[table->row_count++] = row;
}

static void parse_rows(CsvReader *reader, const char *text) {
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)reader->delimiter);
    csv_parse(&parser, text, strlen(text), on_cell, on_row, reader);
    // A quote that is never closed would make one cell of all later rows.
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    reader->has_open_quote = csv_fini(&parser, on_cell, on_row, reader) != 0;
    csv_free(&parser);
    free(reader->row.cells);
    allocation_list_add(&reader->allocations, reader->table.rows);
}

// R's write.table gives no heading to the row names, which are numbers by default.
static bool has_unnamed_row_names(const LabelTable *table) {
    int column_count = table->header.cell_count;
    bool has_extra_value = false;
    for (const LabelRow *row = table->rows; row < table->rows + table->row_count; row++) {
        if (row->cell_count == 0) {
            continue;
        }
        const char *name = row->cells[0];
        if (row->cell_count != column_count + 1 || name[strspn(name, "0123456789")]) {
            return false;
        }
        has_extra_value |= *row->cells[column_count] != '\0';
    }
    return has_extra_value;
}

// Keeps the rows below the header.
static void select_data_rows(CsvReader *reader) {
    LabelTable *table = &reader->table;
    table->header = reader->header.row;
    int kept_count = 0;
    for (int index = reader->header.row_index + 1; index < table->row_count; index++) {
        if (!csv_header_is_repeated(table->header, table->rows[index])) {
            table->rows[kept_count++] = table->rows[index];
        }
    }
    table->row_count = kept_count;
    if (!has_unnamed_row_names(table)) {
        return;
    }
    for (LabelRow *row = table->rows; row < table->rows + table->row_count; row++) {
        if (row->cell_count > 0) {
            row->cells++;
            row->cell_count--;
        }
    }
}

// Whether a later line of `cell` has a file extension and the delimiters of a row.
static bool contains_row(const char *cell, char delimiter, int min_delimiter_count) {
    for (cell = strpbrk(cell, "\r\n"); cell; cell = strpbrk(cell, "\r\n")) {
        int delimiter_count = 0;
        bool has_extension = false;
        for (cell++; *cell && !strchr("\r\n", *cell); cell++) {
            delimiter_count += *cell == delimiter;
            has_extension |= *cell == '.' && isalpha((unsigned char)cell[1]);
        }
        if (has_extension && delimiter_count >= min_delimiter_count) {
            return true;
        }
    }
    return false;
}

static bool check_row(const CsvReader *reader, LabelRow row, LabelColumns columns, Error *error) {
    int column_count = reader->table.header.cell_count;
    for (int column = 0; column < row.cell_count; column++) {
        const char *cell = row.cells[column];
        if (column >= column_count && *cell && columns.label == column_count - 1) {
            return error_set_invalid_input(
                error,
                "%s has more cells than the header; put quotes around a name that "
                "holds the delimiter, or give the extra column a heading",
                row.location);
        }
        bool is_multiline_label = column == columns.label && strchr(cell, reader->delimiter) &&
                                  strpbrk(cell + strspn(cell, "\r\n"), "\r\n");
        if (is_multiline_label ||
            contains_row(cell, reader->delimiter, MAX(columns.image, columns.label))) {
            return error_set_invalid_input(
                error, "%s: a stray quote joins this row to those below it", row.location);
        }
    }
    return true;
}

static bool add_records(const CsvReader *reader, LabelFile *file, Error *error) {
    const LabelTable *table = &reader->table;
    LabelColumns columns;
    if (!column_selection_find_all(table, file, &columns, error)) {
        return false;
    }
    for (int index = 0; index < table->row_count; index++) {
        if (!check_row(reader, table->rows[index], columns, error)) {
            return false;
        }
    }
    if (reader->has_open_quote) {
        return error_set_invalid_input(error, "%s, row %d: a quote is opened and never closed",
                                       file->path, reader->row_number + 1);
    }
    file->has_predictions =
        table->header.cell_count == 3 && string_equals(table->header.cells[2], PREDICTIONS_COLUMN);
    return label_table_add_records(table, columns, file, error);
}

// Spaces also separate the words of a title, so they need a header that is quoted, as R's is, or
// that has both names.
static bool is_plausible_delimiter(const CsvReader *reader, const char *text) {
    return reader->delimiter != ' ' || *text == '"' || reader->header.evidence == HEADER_BOTH_NAMES;
}

bool label_file_parse_csv(LabelFile *file, const char *text, Error *error) {
    [[gnu::cleanup(csv_reader_deinit)]] CsvReader best = {};
    for (const char *delimiter = ",;\t| "; *delimiter; delimiter++) {
        HeaderEvidence max_evidence = *delimiter == ' ' ? HEADER_BEFORE_IMAGES : HEADER_BOTH_NAMES;
        if (best.header.evidence >= max_evidence) {
            break;
        }
        CsvReader reader = {.path = file->path, .delimiter = *delimiter};
        parse_rows(&reader, text);
        reader.header = csv_header_find(reader.table.rows, reader.table.row_count,
                                        file->requested_columns, &reader.allocations);
        if (reader.header.evidence > best.header.evidence &&
            is_plausible_delimiter(&reader, text)) {
            csv_reader_deinit(&best);
            best = reader;
        } else {
            csv_reader_deinit(&reader);
        }
    }
    if (best.header.evidence == HEADER_NONE) {
        return error_set_invalid_input(
            error, "%s has no header row with the columns \"file\" and \"label\"; add one",
            file->path);
    }
    select_data_rows(&best);
    return add_records(&best, file, error);
}
