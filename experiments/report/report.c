#include "experiments/report/report.h"

#include "experiments/report/ablation.h"
#include "experiments/report/comparisons.h"
#include "experiments/report/exports.h"
#include "experiments/report/figures.h"
#include "experiments/report/measurements.h"
#include "experiments/report/regime_chart.h"
#include "experiments/report/scbs_figure.h"
#include "experiments/store/outputs.h"

static constexpr int MAX_DETAILED_BUDGET_COUNT = 4;
// With more variants, the section of each has only tables.
static constexpr int MAX_PLOTTED_VARIANT_COUNT = 12;

static void add_class_counts(Document *document, const DatasetResults *dataset, int budget_index,
                             int round_index) {
    Setting setting = {.budget_index = budget_index, .round_index = round_index};
    figure_add_class_counts(document, dataset, setting);
}

static void add_budget_details(Document *document, const ReportConfig *config,
                               const DatasetResults *dataset, int budget_index) {
    int round_count = dataset_results_get_series(dataset, 0, budget_index)->round_count;
    if (config->is_balance_study) {
        document_add_table(document,
                           create_balance_table(&document->allocations, dataset, budget_index));
        // The SCBS paper shows 20, 50 and 100 labels.
        if (round_count >= 10) {
            add_class_counts(document, dataset, budget_index, round_count / 5);
            add_class_counts(document, dataset, budget_index, round_count / 2);
        }
    }
    add_class_counts(document, dataset, budget_index, round_count);
    if (config->is_gallery_enabled) {
        figure_add_gallery(document, dataset, budget_index);
    }
}

static void add_main_table(Document *document, const ReportConfig *config,
                           const DatasetResults *dataset, Metric metric, StringBuffer *plain_text) {
    Table *table = create_metric_table(&document->allocations, dataset, metric, &config->published);
    document_add_table(document, table);
    if (plain_text) {
        table_append_plain_text(table, plain_text);
    }
}

static void add_comparison_tables(Document *document, const DatasetResults *dataset) {
    AllocationList *allocations = &document->allocations;
    document_add_table(document, create_gain_table(allocations, dataset));
    document_add_table(document, create_seed_count_table(allocations, dataset));
    document_add_table(document, create_ranking_table(allocations, dataset));
}

static void add_dataset_section(Document *document, const ReportConfig *config,
                                const DatasetResults *dataset, StringBuffer *plain_text) {
    AllocationList *allocations = &document->allocations;
    document_add_heading(document, dataset->dataset_label);
    if (config->is_balance_study) {
        add_main_table(document, config, dataset, METRIC_AB, plain_text);
    }
    add_main_table(document, config, dataset, METRIC_ACCURACY, plain_text);
    figure_add_learning_curves(document, dataset);
    figure_add_gain_curves(document, dataset);
    figure_add_embedding_curves(document, dataset);
    figure_add_mixture_curves(document, dataset);
    add_comparison_tables(document, dataset);
    document_add_table(document, create_win_table(allocations, dataset));
    document_add_table(document, create_regime_table(allocations, dataset));
    figure_add_regimes(document, dataset);
    figure_add_balance_curves(document, dataset);
    for (int index = 0; index < MIN(dataset->budget_count, MAX_DETAILED_BUDGET_COUNT); index++) {
        add_budget_details(document, config, dataset, index);
    }
}

// The ablation's section has given the overview, so this one is shorter than a data set's.
static void add_variant_section(Document *document, const DatasetResults *dataset, bool has_plots) {
    AllocationList *allocations = &document->allocations;
    document_add_heading(document, dataset->dataset_label);
    add_main_table(document, &dataset->config, dataset, METRIC_ACCURACY, nullptr);
    if (has_plots) {
        figure_add_learning_curves(document, dataset);
        figure_add_gain_curves(document, dataset);
        figure_add_mixture_curves(document, dataset);
        figure_add_regimes(document, dataset);
    }
    add_comparison_tables(document, dataset);
    document_add_table(document, create_regime_table(allocations, dataset));
}

static void add_provenance_section(Document *document, ReportedRuns runs,
                                   const RunStatistics *statistics) {
    document_add_heading(document, "How it was run");
    figure_add_durations(document, statistics);
    for (int index = 0; index < statistics->machine_count; index++) {
        const Machine *machine = &statistics->machines[index];
        AUTO_FREE char *description = string_format(
            "alba %s on %s (%s), %s, %d threads.", machine->alba_version, machine->cpu_name,
            machine->isa_name, precision_get_name(machine->precision), machine->thread_count);
        document_add_paragraph(document, description);
    }
    for (int index = 0; index < runs.item_count; index++) {
        const ReportedRun *run = &runs.items[index];
        AUTO_FREE char *summary = runs.item_count > 1
                                      ? string_format("The resolved config of %s", run->directory)
                                      : string_copy("The resolved config");
        AUTO_FREE char *config_text = json_format_indented(run->plan->config);
        document_add_listing(document, summary, config_text);
    }
}

// That of the configs, if they agree on one.
static const char *get_title(ReportedRuns runs) {
    const char *title = json_get_string(runs.items[0].plan->config, "title");
    for (int index = 1; index < runs.item_count; index++) {
        if (!string_equals(json_get_string(runs.items[index].plan->config, "title"), title)) {
            title = "";
        }
    }
    return *title ? title : "Active-learning results";
}

static void add_result_sections(Document *document, const Results *results,
                                StringBuffer *plain_text) {
    ablation_add_sections(document, results, plain_text);
    for (int index = 0; index < results->dataset_count; index++) {
        const DatasetResults *dataset = &results->datasets[index];
        if (ablation_includes_dataset(results, dataset)) {
            add_variant_section(document, dataset,
                                results->dataset_count <= MAX_PLOTTED_VARIANT_COUNT);
        } else {
            add_dataset_section(document, &dataset->config, dataset, plain_text);
        }
    }
    scbs_figure_add_section(document, results);
}

// Sets the tables and the rows of `summary`.
static bool write_outputs(ReportedRuns runs, const char *output_directory, ReportSummary *summary,
                          Error *error) {
    const Results *results = summary->results;
    [[gnu::cleanup(run_statistics_deinit)]] RunStatistics statistics = run_statistics_init(results);
    [[gnu::cleanup(document_deinit)]] Document document = document_init(get_title(runs));
    StringBuffer plain_text = {};
    add_result_sections(&document, results, &plain_text);
    summary->tables = plain_text.data;
    add_provenance_section(&document, runs, &statistics);
    SummaryRows rows = summary_create_rows(results);
    summary->rows = rows.rows;
    summary->row_count = rows.row_count;

    AUTO_FREE char *selections = format_selections_jsonl(results);
    OWNED(Json) *statistics_json = run_statistics_to_json(&statistics);
    AUTO_FREE char *summary_csv = summary_format_csv(results, rows);
    AUTO_FREE char *csv = format_results_csv(results);
    return document_write(&document, output_directory, error) &&
           outputs_write(output_directory, "picks.jsonl", selections, error) &&
           outputs_write_json(output_directory, "run.json", statistics_json, error) &&
           outputs_write(output_directory, "summary.csv", summary_csv, error) &&
           outputs_write(output_directory, "results.csv", csv, error);
}

// A report of more tasks than the store still has could not be written again.
static bool archive_more_complete_report(const ReportedRun *run, const Results *results,
                                         Error *error) {
    if (run_statistics_read_finished_count(run->directory) <= results->finished_count) {
        return true;
    }
    return outputs_archive(run->directory, run->plan->config,
                           "finished cells are gone from the store", error);
}

ReportSummary *report_write(const ReportSpec *spec, Error *error) {
    OWNED(ReportSummary) *summary = NEW(ReportSummary, 1);
    summary->results = results_load(spec->runs, spec->baseline_label, error);
    const Results *results = summary->results;
    if (!results) {
        return nullptr;
    }
    summary->task_count = results->task_count;
    summary->finished_task_count = results->finished_count;
    if (spec->mode == REPORT_IF_COMPLETE && results->finished_count < results->task_count) {
        return TAKE(summary);
    }
    const ReportedRun *first_run = &spec->runs.items[0];
    if (results->finished_count == 0) {
        error_set(error, ERROR_INVALID_INPUT, "%s has no finished cell to report",
                  first_run->directory);
        return nullptr;
    }
    if (!spec->output_directory && !archive_more_complete_report(first_run, results, error)) {
        return nullptr;
    }
    const char *directory = spec->output_directory ? spec->output_directory : first_run->directory;
    if (!write_outputs(spec->runs, directory, summary, error)) {
        return nullptr;
    }
    summary->report_path = path_join(directory, "report.html");
    return TAKE(summary);
}

ReportSummary *report_write_files(const char *output_directory, const Plan *plan, ReportMode mode,
                                  Error *error) {
    ReportedRun run = {.directory = output_directory, .plan = plan};
    ReportSpec spec = {.runs = {.items = &run, .item_count = 1}, .mode = mode};
    return report_write(&spec, error);
}

void report_summary_destroy(ReportSummary *summary) {
    if (!summary) {
        return;
    }
    free(summary->report_path);
    free(summary->tables);
    free(summary->rows);
    results_destroy(summary->results);
    free(summary);
}

Json *report_summary_to_json(const ReportSummary *summary) {
    Json *json = json_create_object();
    json_add_number(json, "cells", summary->task_count);
    json_add_number(json, "cells_done", summary->finished_task_count);
    if (!summary->report_path) {
        return json;
    }
    json_add_string(json, "report", summary->report_path);
    Json *rows = json_add_array(json, "results");
    for (int index = 0; index < summary->row_count; index++) {
        json_append(rows, summary_row_to_json(&summary->rows[index]));
    }
    return json;
}
