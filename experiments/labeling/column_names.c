#include "experiments/labeling/column_names.h"

#include <ctype.h>

#include "data/datasets/scan.h"
#include "experiments/labeling/label_studio.h"

constexpr int MAX_LISTED_COUNT = 20;
constexpr char SEPARATORS[] = " _.-";

// The preferred name is the first.
static const char *const *const NAMES_BY_KIND[] = {
    [COLUMN_FILE] = (const char *const[]){"file", "image", "file_name", "path", nullptr},
    [COLUMN_POSSIBLE_FILE] =
        (const char *const[]){"file_path", "image_path", "image_name", "image_file", "image_id",
                              "img", "img_path", "img_name", "img_id", "file_id", "id_code", "id",
                              "name", nullptr},
    [COLUMN_LABEL] = (const char *const[]){"label", LABEL_STUDIO_CONTROL, "class", "category",
                                           "labels", nullptr},
    [COLUMN_POSSIBLE_LABEL] = (const char *const[]){"target", "class_name", "label_name", nullptr},
    [COLUMN_ROW_INDEX] = (const char *const[]){"", "Unnamed: 0", "index", nullptr},
    [COLUMN_EXPORT_MARKER] =
        (const char *const[]){"annotation_id", "lead_time", "item_id", nullptr},
    [COLUMN_METADATA] =
        (const char *const[]){"id", "item_id", CONTENT_HASH_COLUMN, SPLIT_COLUMN, "annotator",
                              "annotation_id", "agreement", "created_at", "updated_at", "lead_time",
                              "was_cancelled", nullptr},
};

static bool are_names_equal(const char *left, const char *right) {
    while (true) {
        left += strspn(left, SEPARATORS);
        right += strspn(right, SEPARATORS);
        if (!*left || tolower((unsigned char)*left) != tolower((unsigned char)*right)) {
            return !*left && !*right;
        }
        left++;
        right++;
    }
}

bool column_name_has_kind(const char *name, ColumnKind kind) {
    return column_find_by_kind((LabelRow){.cells = &name, .cell_count = 1}, kind) == 0;
}

int column_find_by_name(LabelRow header, const char *name) {
    int similar_column = -1;
    for (int column = 0; column < header.cell_count; column++) {
        if (string_equals(header.cells[column], name)) {
            return column;
        }
        if (similar_column < 0 && are_names_equal(header.cells[column], name)) {
            similar_column = column;
        }
    }
    return similar_column;
}

int column_find_by_kind(LabelRow header, ColumnKind kind) {
    for (const char *const *name = NAMES_BY_KIND[kind]; *name; name++) {
        int column = column_find_by_name(header, *name);
        if (column >= 0) {
            return column;
        }
    }
    return -1;
}

const char *column_format_names(LabelRow header, AllocationList *allocations) {
    StringBuffer list = {};
    string_buffer_append_string(&list, "");
    for (int column = 0; column < MIN(header.cell_count, MAX_LISTED_COUNT); column++) {
        string_buffer_append_format(&list, "%s\"%.40s\"", column > 0 ? ", " : "",
                                    header.cells[column]);
    }
    if (header.cell_count > MAX_LISTED_COUNT) {
        string_buffer_append_format(&list, " and %d more", header.cell_count - MAX_LISTED_COUNT);
    }
    return allocation_list_add(allocations, list.data);
}

bool column_value_is_image_path(const char *cell) {
    AUTO_FREE char *without_query = string_format("%.*s", (int)strcspn(cell, "?"), cell);
    return scan_has_image_extension(cell) || scan_has_image_extension(without_query);
}
