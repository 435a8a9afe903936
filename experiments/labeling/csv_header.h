// Finds the header among the rows of a CSV file, which may start with titles and notes.
#pragma once

#include "experiments/labeling/label_table.h"

// Why a row is taken for the header, from the weakest reason to the strongest.
typedef enum {
    HEADER_NONE,
    HEADER_FIRST_ROW,     // of those with several cells
    HEADER_BEFORE_IMAGES, // the next row names an image file
    HEADER_ONE_NAME,      // it has the usual name of a file column or a label column
    HEADER_BOTH_NAMES,    // or a name that the user gave
} HeaderEvidence;

typedef struct {
    HeaderEvidence evidence;
    LabelRow row; // trimmed, and allocated in `allocations`
    int row_index;
} CsvHeader;

CsvHeader csv_header_find(const LabelRow *rows, int row_count, LabelColumnNames requested_columns,
                          AllocationList *allocations);
// Whether a later `row` is a header again, as in files that were concatenated.
bool csv_header_is_repeated(LabelRow header, LabelRow row);
