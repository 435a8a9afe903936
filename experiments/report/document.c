#include "experiments/report/document.h"

#include <ctype.h>

#include "core/formats/markup.h"
#include "experiments/report/render.h"
#include "experiments/store/outputs.h"

static constexpr char STYLE_SHEET[] =
    "body{font:15px/1.5 system-ui,sans-serif;color:#1a1a1a;background:#fff;max-width:64rem;"
    "margin:2rem auto;padding:0 1rem}"
    "h2{margin-top:2.5rem;border-bottom:1px solid #ccc}"
    "svg{max-width:100%;height:auto;display:block;margin:1.5rem 0}"
    ".table{overflow-x:auto;margin-top:1.5rem}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "caption{text-align:left;font-weight:600;padding-bottom:.4rem;white-space:nowrap}"
    "th,td{padding:.15rem .7rem;text-align:right;white-space:nowrap}"
    "th{border-bottom:1px solid #333;border-top:2px solid #333}"
    "th:first-child,td:first-child{text-align:left}"
    "tr:nth-child(even){background:#f5f5f5}"
    ".note{color:#555;font-size:.87em;margin:.25rem 0}"
    ".gallery{display:flex;gap:3px;align-items:center;margin:3px 0}"
    ".gallery span{flex:0 0 10rem;overflow-wrap:anywhere}"
    ".gallery img{width:48px;height:48px;min-width:0;object-fit:cover}"
    "pre{background:#f5f5f5;padding:1rem;overflow-x:auto;tab-size:2}";

// Spreadsheet programs need it to detect UTF-8.
static constexpr char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

static void add_element(Document *document, const char *tag, const char *text) {
    string_buffer_append_format(&document->html, "<%s>", tag);
    markup_append_html(&document->html, text);
    string_buffer_append_format(&document->html, "</%s>\n", tag);
}

Document document_init(const char *title) {
    Document document = {};
    string_buffer_append_string(&document.html,
                                "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
                                "<meta name=\"viewport\" content=\"width=device-width\">\n");
    add_element(&document, "title", title);
    string_buffer_append_format(&document.html, "<style>%s</style>\n", STYLE_SHEET);
    add_element(&document, "h1", title);
    string_buffer_append_string(&document.latex, "\\documentclass{article}\n"
                                                 "\\usepackage[margin=15mm,landscape]{geometry}\n"
                                                 "\\begin{document}\n\n");
    string_buffer_append_string(&document.csv, BYTE_ORDER_MARK);
    string_buffer_append_string(&document.markdown, "");
    return document;
}

void document_deinit(Document *document) {
    string_buffer_deinit(&document->html);
    string_buffer_deinit(&document->markdown);
    string_buffer_deinit(&document->latex);
    string_buffer_deinit(&document->csv);
    for (int index = 0; index < document->plot_count; index++) {
        canvas_deinit(&document->plots[index].canvas);
    }
    free(document->plots);
    allocation_list_deinit(&document->allocations);
    *document = (Document){};
}

void document_add_heading(Document *document, const char *heading) {
    add_element(document, "h2", heading);
    string_buffer_append_string(&document->latex, "\\clearpage\n");
}

void document_add_paragraph(Document *document, const char *text) {
    add_element(document, "p", text);
}

void document_add_listing(Document *document, const char *summary, const char *text) {
    StringBuffer *html = &document->html;
    string_buffer_append_string(html, "<details><summary>");
    markup_append_html(html, summary);
    string_buffer_append_string(html, "</summary><pre>");
    // Line by line, because markup_append_html does not preserve line breaks.
    AUTO_FREE char *lines = string_copy(text);
    char *cursor = lines;
    while (cursor) {
        markup_append_html(html, strsep(&cursor, "\n"));
        string_buffer_append_string(html, "\n");
    }
    string_buffer_append_string(html, "</pre></details>\n");
}

void document_add_table(Document *document, const Table *table) {
    if (!table) {
        return;
    }
    table_append_html(table, &document->html);
    table_append_markdown(table, &document->markdown);
    table_append_latex(table, &document->latex);
    table_append_csv(table, &document->csv);
}

// Adopts `canvas`.
static void add_plot(Document *document, const char *name, Canvas canvas) {
    AUTO_FREE char *stem = string_format("%.80s", name);
    for (char *cursor = stem; *cursor; cursor++) {
        if (!isalnum((unsigned char)*cursor)) {
            *cursor = '-';
        }
    }
    char *file_name = string_format("%02d-%s", document->plot_count + 1, stem);
    StringBuffer svg = {};
    render_svg(&canvas, &svg);
    GROW_ARRAY(document->plots, document->plot_count);
    document->plots[document->plot_count++] = (PlotFile){
        .name = allocation_list_add(&document->allocations, file_name),
        .svg = allocation_list_add(&document->allocations, svg.data),
        .canvas = canvas,
    };
    string_buffer_append_string(&document->html, svg.data);
}

void document_add_line_chart(Document *document, const char *name, const LineChart *chart) {
    add_plot(document, name, line_chart_draw(chart));
}

void document_add_bar_chart(Document *document, const char *name, const BarChart *chart) {
    add_plot(document, name, bar_chart_draw(chart));
}

static bool write_plot(const PlotFile *plot, const char *output_directory, Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer pdf = {};
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer png = {};
    if (!render_pdf(&plot->canvas, &pdf, error) || !render_png(&plot->canvas, &png, error)) {
        return false;
    }
    PlotContents contents = {
        .svg = byte_view_from_string(plot->svg),
        .pdf = {.data = pdf.data, .size = pdf.length},
        .png = {.data = png.data, .size = png.length},
    };
    return outputs_write_plot(output_directory, plot->name, contents, error);
}

bool document_write(Document *document, const char *output_directory, Error *error) {
    string_buffer_append_string(&document->html, "</html>\n");
    string_buffer_append_string(&document->latex, "\\end{document}\n");
    // The previous report's plots may have other names, and would be mistaken for current ones.
    outputs_remove_plots(output_directory);
    for (int index = 0; index < document->plot_count; index++) {
        if (!write_plot(&document->plots[index], output_directory, error)) {
            return false;
        }
    }
    return outputs_write(output_directory, "tables.md", document->markdown.data, error) &&
           outputs_write(output_directory, "tables.tex", document->latex.data, error) &&
           outputs_write(output_directory, "tables.csv", document->csv.data, error) &&
           outputs_write(output_directory, "report.html", document->html.data, error);
}
