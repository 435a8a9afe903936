#include "experiments/report/layout.h"

#include <math.h>

static constexpr int MAX_ROUND_COLUMN_COUNT = 5;

static int get_round_count(const DatasetResults *dataset, int budget_index) {
    return dataset_results_get_series(dataset, 0, budget_index)->round_count;
}

static void add_setting(SettingList *list, int budget_index, int round_index) {
    GROW_ARRAY(list->settings, list->setting_count);
    list->settings[list->setting_count++] =
        (Setting){.budget_index = budget_index, .round_index = round_index};
}

SettingList list_all_settings(AllocationList *allocations, const DatasetResults *dataset) {
    SettingList list = {};
    for (int budget_index = 0; budget_index < dataset->budget_count; budget_index++) {
        int round_count = get_round_count(dataset, budget_index);
        for (int round_index = MIN(round_count, 1); round_index <= round_count; round_index++) {
            add_setting(&list, budget_index, round_index);
        }
    }
    allocation_list_add(allocations, list.settings);
    return list;
}

SettingList list_column_settings(AllocationList *allocations, const DatasetResults *dataset) {
    SettingList list = {};
    if (dataset->budget_count > 1) {
        for (int budget_index = 0; budget_index < dataset->budget_count; budget_index++) {
            add_setting(&list, budget_index, get_round_count(dataset, budget_index));
        }
    } else {
        int round_count = get_round_count(dataset, 0);
        int column_count = MAX(MIN(round_count, MAX_ROUND_COLUMN_COUNT), 1);
        for (int column = 1; column <= column_count; column++) {
            add_setting(&list, 0, round_count * column / column_count);
        }
    }
    allocation_list_add(allocations, list.settings);
    return list;
}

BudgetName setting_get_name(const DatasetResults *dataset, Setting setting) {
    const ExperimentTask *task =
        dataset_results_get_series(dataset, 0, setting.budget_index)->tasks;
    return format_budget_name(task->initial_count, task->query_count, setting.round_index);
}

SampleView setting_get_values(const DatasetResults *dataset, Setting setting, int strategy_index,
                              Metric metric) {
    const Series *series =
        dataset_results_get_series(dataset, strategy_index, setting.budget_index);
    return series_get_values(series, metric, setting.round_index);
}

double metric_get_display_scale(Metric metric) {
    return metric == METRIC_ACCURACY ? 100 : 1;
}

void table_set_strategy_labels(Table *table, const DatasetResults *dataset) {
    table_set_entry(table, 0, 0, "strategy");
    for (int index = 0; index < dataset->strategy_count; index++) {
        table_set_entry(table, index + 1, 0, "%s",
                        dataset_results_get_strategy_label(dataset, index));
    }
}

void table_add_partial_note(Table *table, const DatasetResults *dataset) {
    int series_count = dataset->strategy_count * dataset->budget_count;
    int task_count = 0;
    int unfinished_count = 0;
    for (int index = 0; index < series_count; index++) {
        const Series *series = &dataset->series[index];
        task_count += series->planned_count;
        unfinished_count += series->planned_count - series->finished_count;
    }
    if (unfinished_count > 0) {
        table_add_note(table, "Partial: %d of %d cells are not finished.", unfinished_count,
                       task_count);
    }
}

TableEntry *table_set_estimate(Table *table, int row, int column, MeanEstimate estimate,
                               EstimateFormat format) {
    if (isnan(estimate.mean)) {
        return table_set_entry(table, row, column, "n/a");
    }
    double scale = metric_get_display_scale(format.metric);
    int decimal_count = format.metric == METRIC_AB ? 3 : 1;
    double mean = scale * estimate.mean;
    if (fabs(mean) < 0.5 * pow(10, -decimal_count)) {
        mean = 0; // avoids "-0.0"
    }
    const char *sign = format.shows_plus_sign && mean > 0 ? "+" : "";
    const char *suffix = format.suffix ? format.suffix : "";
    if (isnan(estimate.standard_error)) {
        return table_set_entry(table, row, column, "%s%.*f%s", sign, decimal_count, mean, suffix);
    }
    return table_set_entry(table, row, column, "%s%.*f ± %.*f%s", sign, decimal_count, mean,
                           decimal_count, scale * estimate.standard_error, suffix);
}
