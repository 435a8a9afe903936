// Label files: tables as CSV, TSV, JSON or JSON Lines, and Label Studio's exports.
#pragma once

#include "core/base/string_buffer.h"
#include "core/formats/json.h"

// The third column of a file of predictions, by which such a file is recognized.
#define PREDICTIONS_COLUMN "probability"
// The CSV column and the Label Studio data key that identify an image by its content.
#define CONTENT_HASH_COLUMN "content_hash"
// The CSV column and the Label Studio data key that mark validation images, and their values.
#define SPLIT_COLUMN "alba_split"
#define VALIDATION_SPLIT "validation"
#define TRAINING_SPLIT "train"
// The column by which the corrections of an audit are recognized.
#define SUGGESTED_LABEL_COLUMN "suggested_label"

// One row or annotation. An absent field is the empty string.
typedef struct {
    const char *item_id; // the relative path that alba's Label Studio tasks carry
    const char *image;   // a path, an id or a URL
    const char *content_hash;
    const char *split;
    const char *label;
    const char *location; // "round1/picks.csv, row 3"
} LabelRecord;

// The user's choice of columns; nullptr for one that is to be inferred. A file that lacks a named
// column is read as if it were not named, so that a round's picks.csv can accompany another file.
typedef struct {
    const char *file;
    const char *label; // or a list of one-hot columns, "cat,dog"; or a Label Studio control
} LabelColumnNames;

typedef struct {
    // The caller sets these.
    AllocationList *allocations; // owns the records and the strings
    const char *path;
    LabelColumnNames requested_columns;

    LabelRecord *records; // in file order, including the unlabeled rows
    int record_count;
    bool has_predictions;
    bool has_corrections; // its labels replace those of other files
    bool has_requested_file_column;
    bool has_requested_label_column;
    const char *column_list; // for messages; nullptr for a file without records
} LabelFile;

[[nodiscard]] bool label_file_read(LabelFile *file, Error *error);
// The same for a file's content, which has a terminator after its `byte_count` bytes.
[[nodiscard]] bool label_file_parse(LabelFile *file, const char *content, size_t byte_count,
                                    Error *error);
// Always fails: `parameter` names the column `name`, which the file lacks.
[[nodiscard]] bool label_file_reject_column_name(const LabelFile *file, const char *parameter,
                                                 const char *name, Error *error);

// For the reader of each format. Copies the strings, and trims all but the names.
void label_file_add_record(LabelFile *file, LabelRecord record);
[[nodiscard]] bool label_file_parse_csv(LabelFile *file, const char *text, Error *error);
[[nodiscard]] bool label_file_parse_json(LabelFile *file, const char *text, Error *error);
[[nodiscard]] bool label_file_add_tasks(LabelFile *file, const Json *tasks, Error *error);
const char *label_file_skip_byte_order_mark(const char *text);
// Spreadsheets assume UTF-8 only after a byte-order mark. ASCII text is returned as it is.
const char *label_file_add_byte_order_mark(const char *text, AllocationList *allocations);
