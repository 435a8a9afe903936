// The flat label formats (CSV, TSV and JSON records) as rows of cells.
#pragma once

#include "experiments/labeling/label_file.h"

typedef struct {
    const char **cells; // those from `cell_count` on are empty
    int cell_count;
    const char *location;
} LabelRow;

typedef struct {
    LabelRow header; // trimmed
    LabelRow *rows;
    int row_count;
    bool is_export; // known to come from Label Studio, whatever its columns
} LabelTable;

// Column indices, or -1.
typedef struct {
    int item_id;
    int image;
    int content_hash;
    int split;
    int cancellation;
    int label;
    // In place of `label`, one column for each class.
    const int *one_hot_columns;
    int one_hot_count;
    size_t one_hot_prefix_length; // of the part of their names that precedes the class
} LabelColumns;

typedef enum {
    INDICATOR_UNSET, // 0, false, empty or missing
    INDICATOR_SET,   // 1 or true
    INDICATOR_INVALID
} Indicator;

static inline const char *label_row_get_cell(LabelRow row, int column) {
    return column >= 0 && column < row.cell_count ? row.cells[column] : "";
}

// The value of a cell of a one-hot column.
Indicator label_table_parse_indicator(const char *cell);
// A record with the row's image and location, and an empty label.
LabelRecord label_row_create_record(LabelRow row, LabelColumns columns);

[[nodiscard]] bool label_table_add_records(const LabelTable *table, LabelColumns columns,
                                           LabelFile *file, Error *error);
