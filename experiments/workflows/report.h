// Writes the reports of finished or partial runs, and merges several.
#pragma once

#include "experiments/report/report.h"
#include "experiments/workflows/arguments.h"

typedef struct [[gnu::designated_init]] {
    StringArray run_directories;
    // Receives the only report, which merges the runs. With nullptr, each run's own report is
    // written, and the merged one of several goes to merged/ in the first run's directory.
    const char *output_directory;
    const char *baseline_label; // nullptr for that of each config
    // Optional. Receives each summary as soon as its report is written, even if a later one then
    // fails. `summary` is valid only during the call.
    void (*on_report)(void *user_data, const ReportSummary *summary);
    void *user_data;
} ReportRequest;

[[nodiscard]] bool workflow_write_reports(const ReportRequest *request, Error *error);
