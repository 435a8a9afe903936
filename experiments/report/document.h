// A report under construction: one HTML page, with its tables and plots also as separate files.
#pragma once

#include "experiments/report/plot.h"
#include "experiments/report/table.h"

typedef struct {
    const char *name; // the file name without its extension
    const char *svg;
    Canvas canvas;
} PlotFile;

typedef struct {
    AllocationList allocations; // for the strings of `plots`, and for the caller's tables
    StringBuffer html;
    StringBuffer markdown;
    StringBuffer latex;
    StringBuffer csv;
    PlotFile *plots;
    int plot_count;
} Document;

Document document_init(const char *title);
void document_deinit(Document *document);

void document_add_heading(Document *document, const char *heading);
void document_add_paragraph(Document *document, const char *text);
// Collapsed until the reader opens it.
void document_add_listing(Document *document, const char *summary, const char *text);
// Does nothing if `table` is nullptr.
void document_add_table(Document *document, const Table *table);
// `name` becomes part of the plot's file name.
void document_add_line_chart(Document *document, const char *name, const LineChart *chart);
void document_add_bar_chart(Document *document, const char *name, const BarChart *chart);

// Writes report.html, tables.md, tables.tex, tables.csv and plots/. Call it once, last.
[[nodiscard]] bool document_write(Document *document, const char *output_directory, Error *error);
