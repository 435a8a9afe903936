#include "experiments/workflows/report.h"

#include "core/base/context.h"
#include "core/os/file.h"

typedef struct {
    Plan *plans;
    ReportedRun *runs;
    int run_count;
} RunList;

static void run_list_deinit(RunList *list) {
    for (int i = 0; i < list->run_count; i++) {
        plan_deinit(&list->plans[i]);
    }
    free(list->plans);
    free(list->runs);
}

// `output_directory` is that of ReportSpec.
static bool write_report(const ReportRequest *request, StringArray run_directories,
                         const char *output_directory, Error *error) {
    [[gnu::cleanup(run_list_deinit)]] RunList list = {
        .plans = NEW(Plan, run_directories.item_count),
        .runs = NEW(ReportedRun, run_directories.item_count),
        .run_count = run_directories.item_count,
    };
    for (int i = 0; i < list.run_count; i++) {
        list.runs[i] = (ReportedRun){.directory = run_directories.items[i], .plan = &list.plans[i]};
        if (!plan_read(run_directories.items[i], &list.plans[i], error)) {
            return false;
        }
    }
    ReportSpec spec = {
        .runs = {.items = list.runs, .item_count = list.run_count},
        .output_directory = output_directory,
        .baseline_label = request->baseline_label,
        .mode = REPORT_ALLOW_PARTIAL,
    };
    OWNED(ReportSummary) *summary = report_write(&spec, error);
    if (!summary) {
        return false;
    }
    if (request->on_report) {
        request->on_report(request->user_data, summary);
    }
    return true;
}

static bool write_own_report(const ReportRequest *request, const char *run_directory,
                             Error *error) {
    [[maybe_unused, gnu::cleanup(file_unlock)]] int lock = file_lock(run_directory);
    return write_report(request, (StringArray){.items = &run_directory, .item_count = 1}, nullptr,
                        error);
}

static bool write_merged_report(const ReportRequest *request, const char *output_directory,
                                Error *error) {
    AUTO_FREE char *plan_path = path_join(output_directory, "plan.json");
    if (file_exists(plan_path)) {
        return error_set_invalid_input(
            error, "%s holds a run, whose results this report would replace; choose another %s",
            output_directory, PARAMETER_NAME("out"));
    }
    return write_report(request, request->run_directories, output_directory, error);
}

bool workflow_write_reports(const ReportRequest *request, Error *error) {
    StringArray directories = request->run_directories;
    if (request->output_directory) {
        return write_merged_report(request, request->output_directory, error);
    }
    // A run may lack the baseline of the merged report, so its own report keeps that of its config.
    ReportRequest own_request = *request;
    if (directories.item_count > 1) {
        own_request.baseline_label = nullptr;
    }
    for (int i = 0; i < directories.item_count; i++) {
        if (!context_check_not_canceled(error) ||
            !write_own_report(&own_request, directories.items[i], error)) {
            return false;
        }
    }
    if (directories.item_count < 2) {
        return true;
    }
    AUTO_FREE char *merged_directory = path_join(directories.items[0], "merged");
    return write_merged_report(request, merged_directory, error);
}
