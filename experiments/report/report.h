// Writes the tables, plots and raw results of runs from their plans and their stored records.
#pragma once

#include "experiments/report/summary.h"

typedef struct {
    int task_count;
    int finished_task_count;
    // The next four members are nullptr or 0 if no report was written.
    char *report_path;
    char *tables; // the main tables, as plain text
    SummaryRow *rows;
    int row_count;
    Results *results; // what `rows` borrows from
} ReportSummary;

typedef enum {
    REPORT_IF_COMPLETE,   // write nothing unless all tasks are finished
    REPORT_ALLOW_PARTIAL, // report the finished tasks; fail if there are none
} ReportMode;

typedef struct [[gnu::designated_init]] {
    ReportedRuns runs;            // several are merged
    const char *output_directory; // nullptr for that of the only run
    const char *baseline_label;   // nullptr for that of the config
    ReportMode mode;
} ReportSpec;

// The summary borrows from the runs' plans.
[[nodiscard]] ReportSummary *report_write(const ReportSpec *spec, Error *error);
// The report of one run, in its own directory.
[[nodiscard]] ReportSummary *report_write_files(const char *output_directory, const Plan *plan,
                                                ReportMode mode, Error *error);
void report_summary_destroy(ReportSummary *summary);
DEFINE_CLEANUP(ReportSummary, report_summary_destroy)

Json *report_summary_to_json(const ReportSummary *summary);
