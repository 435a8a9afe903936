#include "experiments/report/table.h"

#include "core/formats/markup.h"

[[gnu::format(printf, 2, 0)]]
static const char *format_text(AllocationList *allocations, const char *format, va_list arguments) {
    StringBuffer text = {};
    string_buffer_append_va_list(&text, format, arguments);
    return allocation_list_add(allocations, text.data);
}

Table *table_create(AllocationList *allocations, int row_count, int column_count,
                    const char *title_format, ...) {
    Table *table = ALLOCATION_LIST_NEW(allocations, Table, 1);
    size_t entry_count = (size_t)row_count * column_count;
    *table = (Table){
        .allocations = allocations,
        .row_count = row_count,
        .column_count = column_count,
        .label_column_count = 1,
        .entries = ALLOCATION_LIST_NEW(allocations, TableEntry, entry_count),
    };
    va_list arguments;
    va_start(arguments, title_format);
    table->title = format_text(allocations, title_format, arguments);
    va_end(arguments);
    return table;
}

TableEntry *table_set_entry(Table *table, int row, int column, const char *format, ...) {
    TableEntry *entry = &table->entries[row * table->column_count + column];
    va_list arguments;
    va_start(arguments, format);
    entry->text = format_text(table->allocations, format, arguments);
    va_end(arguments);
    return entry;
}

void table_insert_label_columns(Table *table, int inserted_count) {
    int column_count = table->column_count + inserted_count;
    TableEntry *entries = ALLOCATION_LIST_NEW(table->allocations, TableEntry,
                                              (size_t)table->row_count * column_count);
    for (int row = 0; row < table->row_count; row++) {
        for (int column = 0; column < table->column_count; column++) {
            int offset = column < table->label_column_count ? 0 : inserted_count;
            entries[row * column_count + column + offset] =
                table->entries[row * table->column_count + column];
        }
    }
    table->entries = entries;
    table->column_count = column_count;
    table->label_column_count += inserted_count;
}

void table_add_note(Table *table, const char *format, ...) {
    // The list owns each array, so a full one is copied and not resized.
    int count = table->note_count;
    if ((count & (count - 1)) == 0) {
        const char **notes = ALLOCATION_LIST_NEW(table->allocations, const char *, 2 * count + 1);
        for (int index = 0; index < count; index++) {
            notes[index] = table->notes[index];
        }
        table->notes = notes;
    }
    va_list arguments;
    va_start(arguments, format);
    table->notes[table->note_count++] = format_text(table->allocations, format, arguments);
    va_end(arguments);
}

// The text of the result is never nullptr.
static TableEntry get_entry(const Table *table, int row, int column) {
    TableEntry entry = table->entries[row * table->column_count + column];
    return (TableEntry){.text = entry.text ? entry.text : "", .is_bold = entry.is_bold};
}

static int count_code_points(const char *utf8_text) {
    int count = 0;
    for (const char *cursor = utf8_text; *cursor; cursor++) {
        bool is_continuation_byte = (*cursor & 0xc0) == 0x80;
        count += !is_continuation_byte;
    }
    return count;
}

// A bold entry is followed by an asterisk.
static void append_plain_row(const Table *table, int row, const int *column_widths,
                             StringBuffer *output) {
    for (int column = 0; column < table->column_count; column++) {
        TableEntry entry = get_entry(table, row, column);
        int padding = column_widths[column] - count_code_points(entry.text);
        if (column < table->label_column_count) {
            string_buffer_append_format(output, "%s%s%*s", column > 0 ? " " : "", entry.text,
                                        padding, "");
        } else {
            string_buffer_append_format(output, "%*s%s", padding + 2, "", entry.text);
        }
        string_buffer_append_string(output, entry.is_bold ? "*" : " ");
    }
    while (output->data[output->length - 1] == ' ') {
        output->length--;
    }
    string_buffer_append_string(output, "\n");
}

void table_append_plain_text(const Table *table, StringBuffer *output) {
    AUTO_FREE int *column_widths = NEW(int, table->column_count);
    bool has_bold_entry = false;
    for (int row = 0; row < table->row_count; row++) {
        for (int column = 0; column < table->column_count; column++) {
            TableEntry entry = get_entry(table, row, column);
            int width = count_code_points(entry.text);
            column_widths[column] = MAX(column_widths[column], width);
            has_bold_entry |= entry.is_bold;
        }
    }
    string_buffer_append_format(output, "%s\n\n", table->title);
    for (int row = 0; row < table->row_count; row++) {
        append_plain_row(table, row, column_widths, output);
    }
    string_buffer_append_string(output, "\n");
    if (has_bold_entry) {
        string_buffer_append_string(output, "* the best, or within its standard error\n");
    }
    for (int index = 0; index < table->note_count; index++) {
        string_buffer_append_format(output, "%s\n", table->notes[index]);
    }
    if (has_bold_entry || table->note_count > 0) {
        string_buffer_append_string(output, "\n");
    }
}

typedef void (*EscapeFunction)(StringBuffer *output, const char *text);

// The delimiters of a row in one markup language.
typedef struct [[gnu::designated_init]] {
    EscapeFunction append_escaped;
    const char *row_start;
    const char *separator;
    const char *row_end;
    const char *bold_start;
    const char *bold_end;
} RowSyntax;

static void append_enclosed(StringBuffer *output, const char *prefix, EscapeFunction append_escaped,
                            const char *text, const char *suffix) {
    string_buffer_append_string(output, prefix);
    append_escaped(output, text);
    string_buffer_append_string(output, suffix);
}

static void append_row(const Table *table, int row, const RowSyntax *syntax, StringBuffer *output) {
    for (int column = 0; column < table->column_count; column++) {
        TableEntry entry = get_entry(table, row, column);
        string_buffer_append_string(output, column == 0 ? syntax->row_start : syntax->separator);
        append_enclosed(output, entry.is_bold ? syntax->bold_start : "", syntax->append_escaped,
                        entry.text, entry.is_bold ? syntax->bold_end : "");
    }
    string_buffer_append_format(output, "%s\n", syntax->row_end);
}

static void append_body_rows(const Table *table, const RowSyntax *syntax, StringBuffer *output) {
    for (int row = 1; row < table->row_count; row++) {
        append_row(table, row, syntax, output);
    }
}

static void append_notes(const Table *table, const char *prefix, EscapeFunction append_escaped,
                         const char *suffix, StringBuffer *output) {
    for (int index = 0; index < table->note_count; index++) {
        append_enclosed(output, prefix, append_escaped, table->notes[index], suffix);
    }
}

void table_append_markdown(const Table *table, StringBuffer *output) {
    static const RowSyntax syntax = {
        .append_escaped = markup_append_markdown,
        .row_start = "| ",
        .separator = " | ",
        .row_end = " |",
        .bold_start = "**",
        .bold_end = "**",
    };
    append_enclosed(output, "### ", markup_append_markdown, table->title, "\n\n");
    append_row(table, 0, &syntax, output);
    for (int column = 0; column < table->column_count; column++) {
        string_buffer_append_string(output, column < table->label_column_count ? "|:--" : "|--:");
    }
    string_buffer_append_string(output, "|\n");
    append_body_rows(table, &syntax, output);
    append_notes(table, "\n", markup_append_markdown, "\n", output);
    string_buffer_append_string(output, "\n");
}

void table_append_latex(const Table *table, StringBuffer *output) {
    static const RowSyntax syntax = {
        .append_escaped = markup_append_latex,
        .row_start = "",
        .separator = " & ",
        .row_end = " \\\\",
        .bold_start = "\\textbf{",
        .bold_end = "}",
    };
    RowSyntax header_syntax = syntax;
    header_syntax.row_end = " \\\\ \\hline";
    append_enclosed(output, "\\begin{table}[!htbp]\n\\centering\n\\caption{", markup_append_latex,
                    table->title, ".");
    append_notes(table, " ", markup_append_latex, "", output);
    string_buffer_append_string(output, "}\n\\begin{tabular}{");
    for (int column = 0; column < table->label_column_count; column++) {
        string_buffer_append_string(output, "l");
    }
    string_buffer_append_format(output, "*{%d}{r}}\n\\hline\n",
                                table->column_count - table->label_column_count);
    append_row(table, 0, &header_syntax, output);
    append_body_rows(table, &syntax, output);
    string_buffer_append_string(output, "\\hline\n\\end{tabular}\n\\end{table}\n\n");
}

// A signed number is written as it is, although it starts like a spreadsheet formula.
static void append_csv_field(StringBuffer *output, const char *text) {
    bool has_sign = *text == '+' || *text == '-';
    bool is_signed_number =
        has_sign && text[strspn(text, "+-0123456789. ±")] == '\0' && !strpbrk(text + 1, "+-");
    if (is_signed_number) {
        string_buffer_append_string(output, *text == '+' ? text + 1 : text);
    } else {
        markup_append_csv(output, text);
    }
}

void table_append_csv(const Table *table, StringBuffer *output) {
    static const RowSyntax syntax = {
        .append_escaped = append_csv_field,
        .row_start = "",
        .separator = ",",
        .row_end = "",
        .bold_start = "",
        .bold_end = "",
    };
    append_enclosed(output, "", markup_append_csv, table->title, "\n");
    append_row(table, 0, &syntax, output);
    append_body_rows(table, &syntax, output);
    append_notes(table, "", markup_append_csv, "\n", output);
    string_buffer_append_string(output, "\n");
}

void table_append_html(const Table *table, StringBuffer *output) {
    static const RowSyntax header_syntax = {
        .append_escaped = markup_append_html,
        .row_start = "<tr><th>",
        .separator = "<th>",
        .row_end = "",
        .bold_start = "",
        .bold_end = "",
    };
    static const RowSyntax body_syntax = {
        .append_escaped = markup_append_html,
        .row_start = "<tr><td>",
        .separator = "<td>",
        .row_end = "",
        .bold_start = "<b>",
        .bold_end = "</b>",
    };
    append_enclosed(output, "<div class=\"table\"><table><caption>", markup_append_html,
                    table->title, "</caption>\n");
    append_row(table, 0, &header_syntax, output);
    append_body_rows(table, &body_syntax, output);
    string_buffer_append_string(output, "</table></div>\n");
    append_notes(table, "<p class=\"note\">", markup_append_html, "</p>\n", output);
}
