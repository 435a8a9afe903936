#include "experiments/labeling/csv_header.h"

#include <strings.h>

#include "experiments/labeling/column_names.h"
#include "experiments/labeling/normalize.h"

static LabelRow trim_row(LabelRow row, AllocationList *allocations) {
    LabelRow trimmed = row;
    trimmed.cells = ALLOCATION_LIST_NEW(allocations, const char *, row.cell_count);
    for (int column = 0; column < row.cell_count; column++) {
        trimmed.cells[column] = normalize_trim(row.cells[column], allocations);
    }
    return trimmed;
}

// A spreadsheet pads a title with empty cells.
static bool is_title_or_empty(LabelRow row) {
    for (int column = 1; column < row.cell_count; column++) {
        if (*row.cells[column]) {
            return false;
        }
    }
    return true;
}

static bool has_image_path(LabelRow row) {
    for (int column = 0; column < row.cell_count; column++) {
        if (column_value_is_image_path(row.cells[column])) {
            return true;
        }
    }
    return false;
}

static bool has_indicator(LabelRow row) {
    for (int column = 0; column < row.cell_count; column++) {
        const char *cell = row.cells[column];
        if (*cell && label_table_parse_indicator(cell) != INDICATOR_INVALID) {
            return true;
        }
    }
    return false;
}

static bool has_kind(LabelRow row, ColumnKind kind) {
    return column_find_by_kind(row, kind) >= 0;
}

static bool has_both_names(LabelRow row, LabelColumnNames requested) {
    bool has_requested_name = (requested.file && column_find_by_name(row, requested.file) >= 0) ||
                              (requested.label && column_find_by_name(row, requested.label) >= 0);
    return has_requested_name ||
           (has_kind(row, COLUMN_FILE) &&
            (has_kind(row, COLUMN_LABEL) || has_kind(row, COLUMN_EXPORT_MARKER)));
}

// Below the first row, a word such as "target" is more likely a label than a column's name.
static HeaderEvidence assess_names(LabelRow row, bool is_first, LabelColumnNames requested) {
    if (has_both_names(row, requested)) {
        return HEADER_BOTH_NAMES;
    }
    if (has_kind(row, COLUMN_FILE) || has_kind(row, COLUMN_POSSIBLE_FILE) ||
        (is_first && has_kind(row, COLUMN_LABEL))) {
        return HEADER_ONE_NAME;
    }
    return is_first ? HEADER_FIRST_ROW : HEADER_NONE;
}

CsvHeader csv_header_find(const LabelRow *rows, int row_count, LabelColumnNames requested_columns,
                          AllocationList *allocations) {
    CsvHeader best = {};
    CsvHeader previous = {};
    bool is_after_images = false;
    for (int index = 0; index < row_count && best.evidence < HEADER_BOTH_NAMES; index++) {
        bool names_image = has_image_path(rows[index]);
        if (names_image && !is_after_images && best.evidence == HEADER_FIRST_ROW) {
            best = previous;
            best.evidence = HEADER_BEFORE_IMAGES;
        }
        is_after_images |=
            names_image && (best.evidence > HEADER_NONE || !is_title_or_empty(rows[index]));
        if (names_image || is_title_or_empty(rows[index])) {
            continue;
        }
        bool is_first = !previous.row.cells;
        previous = (CsvHeader){.row = trim_row(rows[index], allocations), .row_index = index};
        previous.evidence = assess_names(previous.row, is_first, requested_columns);
        if (previous.evidence > best.evidence &&
            (!is_after_images || previous.evidence == HEADER_BOTH_NAMES)) {
            best = previous;
        }
    }
    // In a file of ids and 0s and 1s without a header, the columns could be inferred from the rest.
    return best.evidence == HEADER_FIRST_ROW && has_indicator(best.row) ? (CsvHeader){} : best;
}

bool csv_header_is_repeated(LabelRow header, LabelRow row) {
    int name_count = 0;
    for (int column = 0; column < MIN(header.cell_count, row.cell_count); column++) {
        const char *name = header.cells[column];
        const char *cell = label_file_skip_byte_order_mark(row.cells[column]);
        name_count +=
            *cell && (strcasecmp(cell, name) == 0 || (column_name_has_kind(name, COLUMN_FILE) &&
                                                      column_name_has_kind(cell, COLUMN_FILE)));
    }
    return name_count >= 2;
}
