#include "experiments/labeling/column_selection.h"

#include <strings.h>

#include "core/base/hash_map.h"
#include "core/base/progress.h"
#include "core/base/string_buffer.h"
#include "experiments/labeling/column_names.h"
#include "experiments/labeling/label_studio.h"

constexpr int NO_COLUMN = -1;
constexpr int SEVERAL_COLUMNS = -2;
// From this many values on, a column in which none repeats is not taken for classes.
constexpr int MIN_IDENTIFIER_COUNT = 10;

typedef struct {
    const LabelTable *table;
    LabelFile *file;
    LabelColumns *columns;
} ColumnSearch;

typedef bool ColumnPredicate(const ColumnSearch *search, int column);

static int find_only_column(const ColumnSearch *search, ColumnPredicate *predicate) {
    int only_column = NO_COLUMN;
    for (int column = 0; column < search->table->header.cell_count; column++) {
        if (predicate(search, column)) {
            only_column = only_column == NO_COLUMN ? column : SEVERAL_COLUMNS;
        }
    }
    return only_column;
}

static bool has_kind(const ColumnSearch *search, int column, ColumnKind kind) {
    return column_name_has_kind(search->table->header.cells[column], kind);
}

static bool is_export(const LabelTable *table) {
    LabelRow header = table->header;
    return table->is_export || column_find_by_kind(header, COLUMN_EXPORT_MARKER) >= 0 ||
           (column_find_by_name(header, LABEL_STUDIO_CONTROL) >= 0 &&
            column_find_by_name(header, "image") >= 0);
}

static bool reject_ambiguous_columns(const ColumnSearch *search, const char *content,
                                     const char *parameter, const char *requested_name,
                                     Error *error) {
    if (requested_name) {
        return label_file_reject_column_name(search->file, parameter, requested_name, error);
    }
    return error_set_invalid_input(
        error, "%s: cannot tell which column holds the %s; choose among %s with %s",
        search->table->header.location, content, search->file->column_list, parameter);
}

// Adds the column's non-empty values to `values`, and returns their number.
static int collect_values(const LabelTable *table, int column, HashMap *values, bool *has_repeat) {
    int value_count = 0;
    *has_repeat = false;
    for (int index = 0; index < table->row_count; index++) {
        const char *value = label_row_get_cell(table->rows[index], column);
        if (*value) {
            *has_repeat |= *hash_map_add(values, hash_string((Hash){}, value), index) != index;
            value_count++;
        }
    }
    return value_count;
}

static bool holds_identifiers(const LabelTable *table, int column) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    HashMap values = hash_map_create(table->row_count, &allocations);
    bool has_repeat;
    return collect_values(table, column, &values, &has_repeat) >= MIN_IDENTIFIER_COUNT &&
           !has_repeat;
}

static bool have_common_value(const LabelTable *table, int first_column, int second_column) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    HashMap values = hash_map_create(table->row_count, &allocations);
    bool has_repeat;
    collect_values(table, first_column, &values, &has_repeat);
    for (int index = 0; index < table->row_count; index++) {
        const char *value = label_row_get_cell(table->rows[index], second_column);
        if (hash_map_find(&values, hash_string((Hash){}, value)) >= 0) {
            return true;
        }
    }
    return false;
}

typedef struct {
    int value_count; // of the cells that are not empty
    int matching_count;
} ValueCounts;

static ValueCounts count_values(const ColumnSearch *search, int column,
                                bool (*matches)(const char *value)) {
    ValueCounts counts = {};
    for (int index = 0; index < search->table->row_count; index++) {
        const char *value = label_row_get_cell(search->table->rows[index], column);
        counts.value_count += *value != '\0';
        counts.matching_count += *value && matches(value);
    }
    return counts;
}

static bool holds_image_paths(const ColumnSearch *search, int column) {
    ValueCounts counts = count_values(search, column, column_value_is_image_path);
    return counts.matching_count > counts.value_count / 2;
}

static bool is_indicator(const char *value) {
    return label_table_parse_indicator(value) != INDICATOR_INVALID;
}

// Tolerates a few other values, so that they are later reported with their rows.
static bool holds_indicators(const ColumnSearch *search, int column) {
    ValueCounts counts = count_values(search, column, is_indicator);
    int invalid_count = counts.value_count - counts.matching_count;
    return *search->table->header.cells[column] && counts.value_count > 0 &&
           invalid_count <= counts.value_count / 5;
}

static int find_requested_column(LabelRow header, const char *requested_name) {
    return requested_name ? column_find_by_name(header, requested_name) : NO_COLUMN;
}

static bool could_hold_ids(const ColumnSearch *search, int column) {
    int label_column =
        find_requested_column(search->table->header, search->file->requested_columns.label);
    return column != label_column && !has_kind(search, column, COLUMN_LABEL) &&
           !has_kind(search, column, COLUMN_POSSIBLE_LABEL) &&
           !has_kind(search, column, COLUMN_ROW_INDEX) &&
           !has_kind(search, column, COLUMN_METADATA) && !holds_indicators(search, column);
}

static int infer_image_column(const ColumnSearch *search) {
    LabelRow header = search->table->header;
    int column = column_find_by_kind(header, COLUMN_FILE);
    if (column == NO_COLUMN) {
        column = find_only_column(search, holds_image_paths);
    }
    // In an export, "id" is the task's.
    if (column == NO_COLUMN && !is_export(search->table)) {
        column = column_find_by_kind(header, COLUMN_POSSIBLE_FILE);
    }
    if (column == NO_COLUMN && search->columns->item_id < 0) {
        column = find_only_column(search, could_hold_ids);
    }
    return column == NO_COLUMN && header.cell_count > 1 && !*header.cells[0] ? 0 : column;
}

static bool check_not_repeated(LabelRow header, int column, Error *error) {
    for (int other = 0; column >= 0 && other < header.cell_count; other++) {
        if (other != column && *header.cells[other] &&
            strcasecmp(header.cells[other], header.cells[column]) == 0) {
            return error_set_invalid_input(error, "%s: the column \"%s\" is there twice; keep one",
                                           header.location, header.cells[column]);
        }
    }
    return true;
}

bool column_selection_find_image(const LabelTable *table, LabelFile *file, LabelColumns *columns,
                                 Error *error) {
    LabelRow header = table->header;
    ColumnSearch search = {.table = table, .file = file, .columns = columns};
    *columns = (LabelColumns){
        .item_id = column_find_by_name(header, "item_id"),
        .image = find_requested_column(header, file->requested_columns.file),
        .content_hash = column_find_by_name(header, CONTENT_HASH_COLUMN),
        .split = column_find_by_name(header, SPLIT_COLUMN),
        .cancellation = column_find_by_name(header, "was_cancelled"),
        .label = NO_COLUMN,
    };
    file->column_list = column_format_names(header, file->allocations);
    file->has_corrections =
        column_find_by_name(header, SUGGESTED_LABEL_COLUMN) >= 0 && !is_export(table);
    file->has_requested_file_column = columns->image >= 0;
    if (columns->image < 0) {
        columns->image = infer_image_column(&search);
    }
    if (columns->image < 0 && columns->item_id < 0) {
        return reject_ambiguous_columns(&search, "file names", PARAMETER_NAME("file-column"),
                                        file->requested_columns.file, error);
    }
    return check_not_repeated(header, columns->item_id, error) &&
           check_not_repeated(header, columns->image, error);
}

static bool could_hold_labels(const ColumnSearch *search, int column) {
    return column != search->columns->image && !has_kind(search, column, COLUMN_FILE) &&
           !has_kind(search, column, COLUMN_ROW_INDEX) &&
           !has_kind(search, column, COLUMN_METADATA) && !holds_image_paths(search, column);
}

// A value in a task without an annotation shows that the column was imported with the tasks.
static bool could_hold_annotations(const ColumnSearch *search, int column) {
    const LabelTable *table = search->table;
    int annotation_column = column_find_by_name(table->header, "annotation_id");
    for (int index = 0; annotation_column >= 0 && index < table->row_count; index++) {
        LabelRow row = table->rows[index];
        if (*label_row_get_cell(row, column) && !*label_row_get_cell(row, annotation_column)) {
            return false;
        }
    }
    return could_hold_labels(search, column);
}

// A flat export mixes the tasks' data columns with one column for each labeling control.
static bool find_annotation_column(const ColumnSearch *search, Error *error) {
    LabelRow header = search->table->header;
    int *label_column = &search->columns->label;
    *label_column = column_find_by_name(header, LABEL_STUDIO_CONTROL);
    if (*label_column >= 0) {
        return true;
    }
    int named_column = column_find_by_kind(header, COLUMN_LABEL);
    if (named_column >= 0 && !could_hold_annotations(search, named_column)) {
        named_column = NO_COLUMN;
    }
    *label_column = named_column;
    for (int column = 0; column < header.cell_count; column++) {
        if (column == named_column || !could_hold_annotations(search, column)) {
            continue;
        }
        if (named_column >= 0 && !has_kind(search, column, COLUMN_LABEL) &&
            !have_common_value(search->table, named_column, column)) {
            continue;
        }
        if (*label_column >= 0) {
            return error_set_invalid_input(
                error,
                "%s: either \"%s\" or \"%s\" could hold the annotations; name one of %s "
                "with " PARAMETER_NAME("label-column"),
                header.location, header.cells[*label_column], header.cells[column],
                search->file->column_list);
        }
        *label_column = column;
    }
    return true;
}

// Selects the columns of 0 and 1 whose names start with `prefix`, if there are several.
static bool select_one_hot_columns(const ColumnSearch *search, const char *prefix) {
    LabelRow header = search->table->header;
    int *columns = ALLOCATION_LIST_NEW(search->file->allocations, int, header.cell_count);
    int column_count = 0;
    for (int column = 0; column < header.cell_count; column++) {
        if (column != search->columns->image && string_starts_with(header.cells[column], prefix) &&
            holds_indicators(search, column)) {
            columns[column_count++] = column;
        }
    }
    if (column_count < 2) {
        return false;
    }
    search->columns->one_hot_columns = columns;
    search->columns->one_hot_count = column_count;
    search->columns->one_hot_prefix_length = strlen(prefix);
    return true;
}

// `name_list` is "cat,dog".
static bool select_listed_columns(const ColumnSearch *search, const char *name_list) {
    AllocationList *allocations = search->file->allocations;
    int *columns = ALLOCATION_LIST_NEW(allocations, int, strlen(name_list) + 1);
    int column_count = 0;
    char *remainder = allocation_list_add(allocations, string_copy(name_list));
    while (remainder) {
        columns[column_count] = column_find_by_name(search->table->header, strsep(&remainder, ","));
        if (columns[column_count] < 0) {
            return false;
        }
        column_count++;
    }
    search->columns->one_hot_columns = columns;
    search->columns->one_hot_count = column_count;
    return true;
}

// pandas' get_dummies turns the column NAME into NAME_cat and NAME_dog.
static bool select_requested_labels(const ColumnSearch *search, const char *name) {
    search->columns->label = column_find_by_name(search->table->header, name);
    AUTO_FREE char *prefix = string_format("%s_", name);
    return search->columns->label >= 0 || select_listed_columns(search, name) ||
           select_one_hot_columns(search, prefix);
}

static bool could_hold_class_names(const ColumnSearch *search, int column) {
    return could_hold_labels(search, column) && !holds_indicators(search, column) &&
           count_values(search, column, is_indicator).value_count > 0;
}

static bool has_one_class_in_each_row(const ColumnSearch *search) {
    for (int index = 0; index < search->table->row_count; index++) {
        LabelRow row = search->table->rows[index];
        int set_count = 0;
        for (int position = 0; position < search->columns->one_hot_count; position++) {
            int column = search->columns->one_hot_columns[position];
            set_count +=
                label_table_parse_indicator(label_row_get_cell(row, column)) == INDICATOR_SET;
        }
        if (set_count != 1 && *label_row_get_cell(row, search->columns->image)) {
            return false;
        }
    }
    return true;
}

static bool has_label_name(const ColumnSearch *search, int column) {
    return has_kind(search, column, COLUMN_LABEL);
}

static bool has_possible_label_name(const ColumnSearch *search, int column) {
    return has_kind(search, column, COLUMN_POSSIBLE_LABEL);
}

static int find_named_label_column(const ColumnSearch *search) {
    int column = column_find_by_name(search->table->header, "label");
    if (column == NO_COLUMN) {
        column = find_only_column(search, has_label_name);
    }
    return column == NO_COLUMN ? find_only_column(search, has_possible_label_name) : column;
}

static int find_remaining_column(const ColumnSearch *search) {
    bool has_two_columns = search->table->header.cell_count == 2;
    int column =
        has_two_columns ? 1 - search->columns->image : find_only_column(search, could_hold_labels);
    if (column < 0 || holds_identifiers(search->table, column)) {
        return NO_COLUMN;
    }
    log_info("%s: reading the labels from the column \"%s\"", search->file->path,
             search->table->header.cells[column]);
    return column;
}

// Returns false if the columns are ambiguous.
static bool infer_label_columns(const ColumnSearch *search) {
    LabelColumns *columns = search->columns;
    int named_column = find_named_label_column(search);
    if (named_column == NO_COLUMN && select_one_hot_columns(search, "label_")) {
        return true;
    }
    bool is_one_hot = find_only_column(search, could_hold_class_names) == NO_COLUMN &&
                      select_one_hot_columns(search, "");
    if (named_column == NO_COLUMN && is_one_hot) {
        return true;
    }
    // A class of a one-hot table may be called "target".
    if (is_one_hot && columns->one_hot_count > 2 && has_one_class_in_each_row(search)) {
        return false;
    }
    columns->one_hot_count = 0;
    columns->label = named_column == NO_COLUMN ? find_remaining_column(search) : named_column;
    return columns->label >= 0;
}

static bool find_label_columns(const ColumnSearch *search, Error *error) {
    const char *requested_name = search->file->requested_columns.label;
    if (requested_name && select_requested_labels(search, requested_name)) {
        search->file->has_requested_label_column = true;
        return true;
    }
    if (is_export(search->table)) {
        return find_annotation_column(search, error);
    }
    return infer_label_columns(search) ||
           reject_ambiguous_columns(search, "labels, or which are one-hot",
                                    PARAMETER_NAME("label-column"), requested_name, error);
}

bool column_selection_find_all(const LabelTable *table, LabelFile *file, LabelColumns *columns,
                               Error *error) {
    ColumnSearch search = {.table = table, .file = file, .columns = columns};
    return column_selection_find_image(table, file, columns, error) &&
           find_label_columns(&search, error) &&
           check_not_repeated(table->header, columns->label, error);
}
