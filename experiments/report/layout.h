// The rows, columns and entries that the tables of a report have in common.
#pragma once

#include "experiments/report/results.h"
#include "experiments/report/table.h"

// A position on the budget axis: one round of one budget.
typedef struct {
    int budget_index;
    int round_index;
} Setting;

typedef struct {
    Setting *settings;
    int setting_count;
} SettingList;

// All rounds that follow a query, and the initial set of a budget without queries.
SettingList list_all_settings(AllocationList *allocations, const DatasetResults *dataset);
// The last round of each budget or, if there is a single budget, a few of its rounds.
SettingList list_column_settings(AllocationList *allocations, const DatasetResults *dataset);

BudgetName setting_get_name(const DatasetResults *dataset, Setting setting);
// One value for each seed.
SampleView setting_get_values(const DatasetResults *dataset, Setting setting, int strategy_index,
                              Metric metric);

// 100 for the accuracy, which tables and plots show as a percentage, and 1 for the other metrics.
double metric_get_display_scale(Metric metric);

// Fills column 0 with a row for each strategy.
void table_set_strategy_labels(Table *table, const DatasetResults *dataset);
// Adds a note if any task of `dataset` is not finished.
void table_add_partial_note(Table *table, const DatasetResults *dataset);

typedef struct [[gnu::designated_init]] {
    Metric metric;
    bool shows_plus_sign;
    const char *suffix; // may be nullptr
} EstimateFormat;

// Sets an entry to "mean ± standard error", or to "n/a" if the mean is NaN.
TableEntry *table_set_estimate(Table *table, int row, int column, MeanEstimate estimate,
                               EstimateFormat format);
