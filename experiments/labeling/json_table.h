// JSON objects as the rows of a label table, with a column for each key.
#pragma once

#include "core/base/hash_map.h"
#include "core/formats/json.h"
#include "experiments/labeling/label_table.h"

typedef struct {
    AllocationList *allocations;
    LabelTable table;
    HashMap columns_by_name;
} JsonTable;

// Allocates in the file's allocation list.
JsonTable json_table_create(const LabelFile *file, int max_row_count);
// Borrows the strings of `object`. Its location is the file's path, `row_noun` and its number.
[[nodiscard]] bool json_table_add_row(JsonTable *table, const Json *object, const char *row_noun,
                                      Error *error);
