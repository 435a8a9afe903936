// A table of text, and its formats: plain text, Markdown, LaTeX, CSV and HTML.
#pragma once

#include "core/base/memory.h"
#include "core/base/string_buffer.h"

typedef struct {
    const char *text; // nullptr for an empty entry
    bool is_bold;
} TableEntry;

// Row 0 is the header, and column 0 names the rows.
typedef struct {
    AllocationList *allocations; // owns the table and all its parts
    const char *title;
    int row_count;
    int column_count;
    int label_column_count; // the first columns, which are aligned left
    TableEntry *entries;
    const char **notes;
    int note_count;
} Table;

Table *table_create(AllocationList *allocations, int row_count, int column_count,
                    const char *title_format, ...) PRINTF_LIKE(4);
TableEntry *table_set_entry(Table *table, int row, int column, const char *format, ...)
    PRINTF_LIKE(4);
// Inserts empty columns after those that name the rows.
void table_insert_label_columns(Table *table, int inserted_count);
void table_add_note(Table *table, const char *format, ...) PRINTF_LIKE(2);

void table_append_plain_text(const Table *table, StringBuffer *output);
void table_append_markdown(const Table *table, StringBuffer *output);
void table_append_latex(const Table *table, StringBuffer *output);
void table_append_csv(const Table *table, StringBuffer *output);
void table_append_html(const Table *table, StringBuffer *output);
