#include "experiments/labeling/label_table.h"

#include <math.h>
#include <strings.h>

#include "core/formats/markup.h"
#include "experiments/labeling/label_value.h"

// Roboflow's one-hot column for the images without a class.
constexpr char UNLABELED_COLUMN[] = "Unlabeled";

Indicator label_table_parse_indicator(const char *cell) {
    if (strcasecmp(cell, "true") == 0) {
        return INDICATOR_SET;
    }
    if (strcasecmp(cell, "false") == 0 || strcasecmp(cell, "na") == 0) {
        return INDICATOR_UNSET;
    }
    char *end;
    double value = strtod(cell, &end);
    if (end[strspn(end, " ")] || (value != 0 && value != 1 && !isnan(value))) {
        return INDICATOR_INVALID;
    }
    return value == 1 ? INDICATOR_SET : INDICATOR_UNSET;
}

// Skips the apostrophe that keeps a spreadsheet from evaluating the cell.
static const char *get_unescaped_cell(LabelRow row, int column) {
    const char *cell = label_row_get_cell(row, column);
    return cell + (*cell == '\'' && markup_is_spreadsheet_formula(cell));
}

LabelRecord label_row_create_record(LabelRow row, LabelColumns columns) {
    return (LabelRecord){
        .item_id = label_row_get_cell(row, columns.item_id),
        .image = get_unescaped_cell(row, columns.image),
        .content_hash = label_row_get_cell(row, columns.content_hash),
        .split = label_row_get_cell(row, columns.split),
        .label = "",
        .location = row.location,
    };
}

static bool read_one_hot_label(LabelRow header, LabelRow row, LabelColumns columns,
                               const char **label, Error *error) {
    const char *set_name = nullptr;
    for (int index = 0; index < columns.one_hot_count; index++) {
        int column = columns.one_hot_columns[index];
        const char *name = header.cells[column];
        Indicator indicator = label_table_parse_indicator(label_row_get_cell(row, column));
        if (indicator == INDICATOR_INVALID) {
            return error_set_invalid_input(
                error,
                "%s: the one-hot column \"%s\" has the value \"%s\"; it must be 0 or 1. If the "
                "file is not one-hot, give " PARAMETER_NAME("label-column"),
                row.location, name, label_row_get_cell(row, column));
        }
        if (indicator == INDICATOR_SET && set_name) {
            return error_set_invalid_input(
                error,
                "%s has several labels for one image, \"%s\" and \"%s\"; choose one, or list the "
                "columns that are classes with " PARAMETER_NAME("label-column"),
                row.location, set_name, name);
        }
        set_name = indicator == INDICATOR_SET ? name : set_name;
    }
    bool has_class = set_name && !string_equals(set_name, UNLABELED_COLUMN);
    *label = has_class ? set_name + columns.one_hot_prefix_length : "";
    return true;
}

static bool read_label(LabelRow header, LabelRow row, LabelColumns columns,
                       AllocationList *allocations, const char **label, Error *error) {
    if (strcasecmp(label_row_get_cell(row, columns.cancellation), "true") == 0) {
        *label = "";
        return true;
    }
    if (columns.one_hot_count > 0) {
        return read_one_hot_label(header, row, columns, label, error);
    }
    *label = label_value_from_cell(get_unescaped_cell(row, columns.label), row.location,
                                   allocations, error);
    return *label != nullptr;
}

bool label_table_add_records(const LabelTable *table, LabelColumns columns, LabelFile *file,
                             Error *error) {
    for (int index = 0; index < table->row_count; index++) {
        LabelRow row = table->rows[index];
        LabelRecord record = label_row_create_record(row, columns);
        if (!read_label(table->header, row, columns, file->allocations, &record.label, error)) {
            return false;
        }
        if (*record.item_id || *record.image || *record.label) {
            label_file_add_record(file, record);
        }
    }
    return true;
}
