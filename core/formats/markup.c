#include "core/formats/markup.h"

// A table ends with {}.
typedef struct {
    const char *text;
    const char *replacement;
} Escape;

static const Escape HTML_ESCAPES[] = {
    {.text = "&", .replacement = "&amp;"}, {.text = "<", .replacement = "&lt;"},
    {.text = ">", .replacement = "&gt;"},  {.text = "\"", .replacement = "&quot;"},
    {.text = "'", .replacement = "&#39;"}, {},
};

static const Escape LATEX_ESCAPES[] = {
    {.text = "\\", .replacement = "\\textbackslash{}"},
    {.text = "{", .replacement = "\\{"},
    {.text = "}", .replacement = "\\}"},
    {.text = "$", .replacement = "\\$"},
    {.text = "&", .replacement = "\\&"},
    {.text = "#", .replacement = "\\#"},
    {.text = "%", .replacement = "\\%"},
    {.text = "_", .replacement = "\\_"},
    {.text = "^", .replacement = "\\textasciicircum{}"},
    {.text = "~", .replacement = "\\textasciitilde{}"},
    {.text = "<", .replacement = "\\textless{}"},
    {.text = ">", .replacement = "\\textgreater{}"},
    {.text = "|", .replacement = "\\textbar{}"},
    {.text = "[", .replacement = "{[}"},
    {.text = "*", .replacement = "{*}"},
    {.text = "\"", .replacement = "{\\ttfamily\\char34}"},
    {.text = "±", .replacement = "$\\pm$"}, // the text font has no such sign
    {},
};

static void append_printable(StringBuffer *output, char character) {
    string_buffer_append(output, (unsigned char)character < ' ' ? " " : &character, 1);
}

static const Escape *find_escape(const Escape *escapes, const char *text) {
    for (const Escape *escape = escapes; escape->text; escape++) {
        if (*text == *escape->text && string_starts_with(text, escape->text)) {
            return escape;
        }
    }
    return nullptr;
}

static void append_escaped(StringBuffer *output, const char *text, const Escape *escapes) {
    string_buffer_append_string(output, "");
    while (*text) {
        const Escape *escape = find_escape(escapes, text);
        if (escape) {
            string_buffer_append_string(output, escape->replacement);
            text += strlen(escape->text);
        } else {
            append_printable(output, *text);
            text++;
        }
    }
}

void markup_append_html(StringBuffer *output, const char *text) {
    append_escaped(output, text, HTML_ESCAPES);
}

void markup_append_latex(StringBuffer *output, const char *text) {
    append_escaped(output, text, LATEX_ESCAPES);
}

void markup_append_markdown(StringBuffer *output, const char *text) {
    string_buffer_append_string(output, "");
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~$#!", *text)) {
            string_buffer_append_string(output, "\\");
        }
        append_printable(output, *text);
    }
}

bool markup_is_spreadsheet_formula(const char *text) {
    text += strspn(text, "'");
    return *text && strchr("=+-@\t\r", *text);
}

void markup_append_csv(StringBuffer *output, const char *text) {
    bool needs_quotes = strpbrk(text, ",;\"\t\r\n") || *text == ' ' || string_ends_with(text, " ");
    const char *quote = needs_quotes ? "\"" : "";
    string_buffer_append_string(output, quote);
    if (markup_is_spreadsheet_formula(text)) {
        string_buffer_append_string(output, "'");
    }
    for (; *text; text++) {
        if (*text == '"') {
            string_buffer_append_string(output, "\"");
        }
        string_buffer_append(output, text, 1);
    }
    string_buffer_append_string(output, quote);
}

void markup_append_shell_word(StringBuffer *output, const char *text) {
    static constexpr char LITERAL_CHARACTERS[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = *text && !text[strspn(text, LITERAL_CHARACTERS)] ? "" : "'";
    string_buffer_append_string(output, quote);
    for (; *text; text++) {
        if (*text == '\'') {
            string_buffer_append_string(output, "'\\'");
        }
        string_buffer_append(output, text, 1);
    }
    string_buffer_append_string(output, quote);
}
