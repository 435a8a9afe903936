#include "experiments/report/summary.h"

#include <math.h>

#include "core/formats/markup.h"
#include "experiments/report/comparisons.h"
#include "experiments/report/exports.h"
#include "experiments/report/sample_size.h"

static constexpr char CSV_COLUMNS[] =
    "dataset,strategy,initial,query,round,labeled,seed_count,mean,standard_error,baseline,gain,"
    "gain_standard_error,p_value,p_value_holm,seeds_needed,ab";

static SummaryRow create_row(const DatasetResults *dataset, int strategy_index, Setting setting,
                             const GainTests *tests) {
    const Series *series =
        dataset_results_get_series(dataset, strategy_index, setting.budget_index);
    MeanEstimate accuracy =
        estimate_mean(series_get_values(series, METRIC_ACCURACY, setting.round_index));
    SummaryRow row = {
        .task = series->tasks,
        .round_index = setting.round_index,
        .labeled_count = series_get_labeled_count(series, setting.round_index),
        .seed_count = series->finished_count,
        .accuracy = accuracy.mean,
        .standard_error = accuracy.standard_error,
        .ab = estimate_mean(series_get_values(series, METRIC_AB, setting.round_index)).mean,
        .gain = estimate_baseline_gain(dataset, strategy_index, setting),
        .corrected_p_value = gain_tests_find_corrected_p_value(tests, strategy_index, setting),
    };
    if (dataset->baseline_indices) {
        row.baseline_label =
            dataset_results_get_strategy_label(dataset, dataset->baseline_indices[strategy_index]);
    }
    row.p_value = compute_t_test_p_value(row.gain);
    row.required_seed_count = compute_required_sample_size(row.gain);
    return row;
}

static void add_dataset_rows(SummaryRows *list, const DatasetResults *dataset) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    GainTests tests = compute_gain_tests(&allocations, dataset);
    for (int index = 0; index < dataset->strategy_count * dataset->budget_count; index++) {
        const Series *series = &dataset->series[index];
        Setting setting = {.budget_index = index % dataset->budget_count};
        while (series->planned_count > 0 && setting.round_index <= series->round_count) {
            GROW_ARRAY(list->rows, list->row_count);
            list->rows[list->row_count++] =
                create_row(dataset, index / dataset->budget_count, setting, &tests);
            setting.round_index++;
        }
    }
}

SummaryRows summary_create_rows(const Results *results) {
    SummaryRows list = {};
    for (int index = 0; index < results->dataset_count; index++) {
        add_dataset_rows(&list, &results->datasets[index]);
    }
    return list;
}

static void append_csv_row(const Results *results, const SummaryRow *row, StringBuffer *csv) {
    csv_append_round_fields(csv, row->task, row->round_index);
    string_buffer_append_format(csv, ",%.10g,%d", row->labeled_count, row->seed_count);
    csv_append_number(csv, row->accuracy);
    csv_append_number(csv, row->standard_error);
    string_buffer_append_string(csv, ",");
    markup_append_csv(csv, row->baseline_label ? row->baseline_label : "");
    csv_append_number(csv, row->gain.mean);
    csv_append_number(csv, row->gain.standard_error);
    csv_append_number(csv, row->p_value);
    csv_append_number(csv, row->corrected_p_value);
    csv_append_number(csv, row->required_seed_count);
    csv_append_number(csv, row->ab);
    csv_finish_row(csv, results, row->task);
}

char *summary_format_csv(const Results *results, SummaryRows rows) {
    StringBuffer csv = {};
    csv_append_header(&csv, results, CSV_COLUMNS);
    for (int index = 0; index < rows.row_count; index++) {
        append_csv_row(results, &rows.rows[index], &csv);
    }
    return csv.data;
}

Json *summary_row_to_json(const SummaryRow *row) {
    Json *json = json_create_object();
    task_add_series_keys(row->task, json);
    json_add_number(json, "round", row->round_index);
    json_add_number(json, "labeled", row->labeled_count);
    json_add_number(json, "seeds", row->seed_count);
    json_set(json, "accuracy", json_create_number_or_null(row->accuracy));
    json_set(json, "standard_error", json_create_number_or_null(row->standard_error));
    json_set(json, "ab", json_create_number_or_null(row->ab));
    json_set(json, "gain", json_create_number_or_null(row->gain.mean));
    json_set(json, "p_value", json_create_number_or_null(row->p_value));
    return json;
}
