// What the name of a column says about its content. Names are compared without case, spaces,
// underscores, points and hyphens, so that "File name", "file_name" and R's "file.name" are equal.
#pragma once

#include "experiments/labeling/label_table.h"

typedef enum {
    COLUMN_FILE,           // "file", "image"
    COLUMN_POSSIBLE_FILE,  // "image_id", "id"
    COLUMN_LABEL,          // "label", "class"
    COLUMN_POSSIBLE_LABEL, // "target"
    COLUMN_ROW_INDEX,      // as pandas and R add one
    COLUMN_EXPORT_MARKER,  // only Label Studio's exports have it
    COLUMN_METADATA,       // Label Studio or alba's tasks add it to every export
} ColumnKind;

bool column_name_has_kind(const char *name, ColumnKind kind);
// These return -1 if `header` has no such column. An exact match is preferred.
int column_find_by_name(LabelRow header, const char *name);
// The column with the most usual name of that kind.
int column_find_by_kind(LabelRow header, ColumnKind kind);

// The quoted names for a message, as in `"id", "breed"`.
const char *column_format_names(LabelRow header, AllocationList *allocations);

// Whether `cell` is a path or URL with the extension of an image.
bool column_value_is_image_path(const char *cell);
