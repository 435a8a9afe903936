#include "experiments/workflows/report.h"

#include "tools/cli/commands.h"
#include "tools/cli/output.h"

static const Flag OPERANDS[] = {
    {.name = "DIR", .field = FLAG_FIELD(ReportRequest, run_directories)},
    {},
};

static const Flag FLAGS[] = {
    {.name = "out",
     .value_name = "DIR",
     .help = "write only one report, of all runs, here (default: merged/ in the first run)",
     .field = FLAG_FIELD(ReportRequest, output_directory)},
    {.name = "baseline",
     .value_name = "STRATEGY",
     .help = "the strategy that gains and tests are against",
     .field = FLAG_FIELD(ReportRequest, baseline_label)},
    {},
};

static void print_summary_as_json(void *, const ReportSummary *summary) {
    OWNED(Json) *json = report_summary_to_json(summary);
    output_print_json(json);
}

static void print_summary_as_text(void *, const ReportSummary *summary) {
    output_print_report(summary);
}

static bool execute_report(void *parsed_request, const GlobalOptions *options, Error *error) {
    ReportRequest *request = parsed_request;
    request->on_report = options->prints_json ? print_summary_as_json : print_summary_as_text;
    return workflow_write_reports(request, error);
}

const Command REPORT_COMMAND = {
    .name = "report",
    .summary = "Write tables, statistics and plots of finished or partial runs, and merge several",
    .example = "alba report runs/demo",
    .operands = OPERANDS,
    .flags = FLAGS,
    .request_bytes = sizeof(ReportRequest),
    .execute = execute_report,
};
