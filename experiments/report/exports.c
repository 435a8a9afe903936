#include "experiments/report/exports.h"

#include <math.h>

#include "core/formats/markup.h"
#include "experiments/config/grid.h"

static constexpr char CSV_COLUMNS[] =
    "dataset,strategy,initial,query,round,labeled,seed,accuracy,ab,ace,candidates";

void csv_append_header(StringBuffer *csv, const Results *results, const char *columns) {
    string_buffer_append_string(csv, columns);
    JSON_EACH (axis, results->axes) {
        string_buffer_append_string(csv, ",");
        markup_append_csv(csv, json_get_key(axis));
    }
    string_buffer_append_string(csv, "\n");
}

void csv_append_round_fields(StringBuffer *csv, const ExperimentTask *task, int round_index) {
    markup_append_csv(csv, task->dataset_label);
    string_buffer_append_string(csv, ",");
    markup_append_csv(csv, task->strategy_label);
    string_buffer_append_format(csv, ",%d,%d,%d", task->initial_count, task->query_count,
                                round_index);
}

void csv_append_number(StringBuffer *csv, double value) {
    string_buffer_append_string(csv, ",");
    if (!isnan(value)) {
        string_buffer_append_format(csv, "%.6g", value);
    }
}

void csv_finish_row(StringBuffer *csv, const Results *results, const ExperimentTask *task) {
    JSON_EACH (axis, results->axes) {
        string_buffer_append_string(csv, ",");
        const Json *value = json_get(task->grid_values, json_get_key(axis));
        AUTO_FREE char *text = value ? grid_format_value(value) : string_copy("");
        // A negative number starts like a spreadsheet formula.
        if (json_is_number(value)) {
            string_buffer_append_string(csv, text);
        } else {
            markup_append_csv(csv, text);
        }
    }
    string_buffer_append_string(csv, "\n");
}

typedef void (*RoundWriter)(const Results *results, const Series *series, int seed_index,
                            int round_index, StringBuffer *output);

static void append_series(const Results *results, const Series *series, RoundWriter append_round,
                          StringBuffer *output) {
    for (int seed_index = 0; seed_index < series->seed_count; seed_index++) {
        if (!series->records[seed_index]) {
            continue;
        }
        for (int round_index = 0; round_index <= series->round_count; round_index++) {
            append_round(results, series, seed_index, round_index, output);
        }
    }
}

static void append_finished_rounds(const Results *results, RoundWriter append_round,
                                   StringBuffer *output) {
    for (int dataset_index = 0; dataset_index < results->dataset_count; dataset_index++) {
        const DatasetResults *dataset = &results->datasets[dataset_index];
        for (int index = 0; index < dataset->strategy_count * dataset->budget_count; index++) {
            append_series(results, &dataset->series[index], append_round, output);
        }
    }
}

static void append_csv_row(const Results *results, const Series *series, int seed_index,
                           int round_index, StringBuffer *csv) {
    const ExperimentTask *task = &series->tasks[seed_index];
    const RoundRecord *round = series_get_round(series, seed_index, round_index);
    csv_append_round_fields(csv, task, round_index);
    string_buffer_append_format(csv, ",%d,%d", round->labeled_count, task->seed);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        csv_append_number(csv, series_get_values(series, metric, round_index).values[seed_index]);
    }
    string_buffer_append_string(csv, ",");
    int candidate_cap = series_get_diagnostics(series, seed_index, round_index).candidate_cap;
    if (candidate_cap > 0) {
        string_buffer_append_format(csv, "%d", candidate_cap);
    }
    csv_finish_row(csv, results, task);
}

char *format_results_csv(const Results *results) {
    StringBuffer csv = {};
    csv_append_header(&csv, results, CSV_COLUMNS);
    append_finished_rounds(results, append_csv_row, &csv);
    return csv.data;
}

static void append_selection_line(const Results *, const Series *series, int seed_index,
                                  int round_index, StringBuffer *lines) {
    const ExperimentTask *task = &series->tasks[seed_index];
    const RoundRecord *round = series_get_round(series, seed_index, round_index);
    OWNED(Json) *line = json_create_object();
    task_add_series_keys(task, line);
    json_add_number(line, "seed", task->seed);
    json_add_number(line, "round", round_index);
    json_set(line, "ids", image_list_to_json(round->selected_images));
    json_set(line, "class_counts", json_from_ints(round->class_counts, round->class_count));
    json_add_reference(line, "notes", round->notes);
    AUTO_FREE char *text = json_format(line);
    string_buffer_append_string(lines, text);
    string_buffer_append_string(lines, "\n");
}

char *format_selections_jsonl(const Results *results) {
    StringBuffer lines = {};
    string_buffer_append_string(&lines, "");
    append_finished_rounds(results, append_selection_line, &lines);
    return lines.data;
}
