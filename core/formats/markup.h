// Escaping arbitrary text for document formats. Except in CSV, control characters become spaces.
#pragma once

#include "core/base/string_buffer.h"

// For HTML, XML and SVG, in content or in a quoted attribute.
void markup_append_html(StringBuffer *output, const char *text);
void markup_append_markdown(StringBuffer *output, const char *text);
void markup_append_latex(StringBuffer *output, const char *text);
// One field. Text that a spreadsheet would evaluate as a formula gets a leading apostrophe.
void markup_append_csv(StringBuffer *output, const char *text);
// Ignores leading apostrophes, so that adding one is reversible.
bool markup_is_spreadsheet_formula(const char *text);
// One word for a POSIX shell, quoted unless that is unnecessary. Control characters are kept.
void markup_append_shell_word(StringBuffer *output, const char *text);
