#include "experiments/report/comparisons.h"

#include <math.h>

#include "core/base/sort.h"
#include "experiments/report/sample_size.h"

static constexpr double MIN_SHOWN_P_VALUE = 1e-4;
static constexpr double TIE_TOLERANCE = 1e-12;
static constexpr double MAX_SHOWN_SEED_COUNT = 10000;
static constexpr int MAX_WIN_TABLE_STRATEGY_COUNT = 40;

static MeanEstimate estimate_accuracy_gain(const DatasetResults *dataset, Setting setting,
                                           int strategy_index, int other_index) {
    return estimate_mean_difference(
        setting_get_values(dataset, setting, strategy_index, METRIC_ACCURACY),
        setting_get_values(dataset, setting, other_index, METRIC_ACCURACY));
}

static void set_p_value(Table *table, int row, int column, double p_value) {
    if (isnan(p_value)) {
        table_set_entry(table, row, column, "n/a");
    } else if (p_value < MIN_SHOWN_P_VALUE) {
        table_set_entry(table, row, column, "<%.4f", MIN_SHOWN_P_VALUE);
    } else {
        table_set_entry(table, row, column, "%.4f", p_value);
    }
}

MeanEstimate estimate_baseline_gain(const DatasetResults *dataset, int strategy_index,
                                    Setting setting) {
    if (!dataset->baseline_indices || dataset->baseline_indices[strategy_index] == strategy_index) {
        return (MeanEstimate){.mean = NAN, .standard_error = NAN};
    }
    return estimate_accuracy_gain(dataset, setting, strategy_index,
                                  dataset->baseline_indices[strategy_index]);
}

GainTests compute_gain_tests(AllocationList *allocations, const DatasetResults *dataset) {
    SettingList columns = list_column_settings(allocations, dataset);
    int test_count = dataset->strategy_count * columns.setting_count;
    double *p_values = ALLOCATION_LIST_NEW(allocations, double, test_count);
    for (int test = 0; test < test_count; test++) {
        Setting setting = columns.settings[test % columns.setting_count];
        p_values[test] = compute_t_test_p_value(
            estimate_baseline_gain(dataset, test / columns.setting_count, setting));
    }
    apply_holm_correction(p_values, test_count);
    return (GainTests){.columns = columns, .corrected_p_values = p_values};
}

double gain_tests_find_corrected_p_value(const GainTests *tests, int strategy_index,
                                         Setting setting) {
    for (int index = 0; index < tests->columns.setting_count; index++) {
        Setting column = tests->columns.settings[index];
        if (column.budget_index == setting.budget_index &&
            column.round_index == setting.round_index) {
            return tests->corrected_p_values[strategy_index * tests->columns.setting_count + index];
        }
    }
    return NAN;
}

// A table with a row for each compared strategy, and `entry_count` columns for each setting.
typedef struct {
    Table *table;
    int *strategy_indices; // by row
} ComparisonTable;

static ComparisonTable create_comparison_table(AllocationList *allocations,
                                               const DatasetResults *dataset, SettingList columns,
                                               int entry_count, const char *title) {
    Table *table = table_create(allocations, dataset->strategy_count + 1,
                                entry_count * columns.setting_count + 1, "%s", title);
    int *strategy_indices = ALLOCATION_LIST_NEW(allocations, int, table->row_count);
    table_set_entry(table, 0, 0, "strategy");
    for (int index = 0; index < columns.setting_count; index++) {
        table_set_entry(table, 0, entry_count * index + 1, "%s",
                        setting_get_name(dataset, columns.settings[index]).text);
    }
    table->row_count = 1;
    for (int index = 0; index < dataset->strategy_count; index++) {
        if (dataset->baseline_indices[index] != index) {
            strategy_indices[table->row_count] = index;
            table_set_entry(table, table->row_count++, 0, "%s",
                            dataset_results_get_strategy_label(dataset, index));
        }
    }
    return (ComparisonTable){.table = table, .strategy_indices = strategy_indices};
}

Table *create_gain_table(AllocationList *allocations, const DatasetResults *dataset) {
    if (!dataset->baseline_indices) {
        return nullptr;
    }
    GainTests tests = compute_gain_tests(allocations, dataset);
    AUTO_FREE char *title = string_format("%s: gain over %s (points), paired by seed",
                                          dataset->dataset_label, dataset->baseline_label);
    ComparisonTable comparison =
        create_comparison_table(allocations, dataset, tests.columns, 2, title);
    Table *table = comparison.table;
    EstimateFormat format = {.metric = METRIC_ACCURACY, .shows_plus_sign = true};
    for (int index = 0; index < tests.columns.setting_count; index++) {
        Setting setting = tests.columns.settings[index];
        int column = 2 * index + 1;
        table_set_entry(table, 0, column + 1, "p");
        for (int row = 1; row < table->row_count; row++) {
            int strategy_index = comparison.strategy_indices[row];
            MeanEstimate gain = estimate_baseline_gain(dataset, strategy_index, setting);
            double p_value = gain_tests_find_corrected_p_value(&tests, strategy_index, setting);
            TableEntry *entry = table_set_estimate(table, row, column, gain, format);
            entry->is_bold = p_value < SIGNIFICANCE_LEVEL;
            set_p_value(table, row, column + 1, p_value);
        }
    }
    table_add_note(
        table, "Two-sided paired t-tests, with Holm's correction over this table. Bold: p < %g.",
        SIGNIFICANCE_LEVEL);
    table_add_partial_note(table, dataset);
    return table;
}

static void set_seed_count(Table *table, int row, int column, double seed_count) {
    if (isnan(seed_count)) {
        table_set_entry(table, row, column, "n/a");
    } else if (seed_count > MAX_SHOWN_SEED_COUNT) {
        table_set_entry(table, row, column, ">%.0f", MAX_SHOWN_SEED_COUNT);
    } else {
        table_set_entry(table, row, column, "%.0f", seed_count);
    }
}

Table *create_seed_count_table(AllocationList *allocations, const DatasetResults *dataset) {
    if (!dataset->baseline_indices || dataset->seed_count < 2) {
        return nullptr;
    }
    SettingList columns = list_column_settings(allocations, dataset);
    AUTO_FREE char *title = string_format("%s: seeds needed to detect the gain over %s",
                                          dataset->dataset_label, dataset->baseline_label);
    ComparisonTable comparison = create_comparison_table(allocations, dataset, columns, 1, title);
    Table *table = comparison.table;
    for (int row = 1; row < table->row_count; row++) {
        for (int index = 0; index < columns.setting_count; index++) {
            MeanEstimate gain = estimate_baseline_gain(dataset, comparison.strategy_indices[row],
                                                       columns.settings[index]);
            set_seed_count(table, row, index + 1, compute_required_sample_size(gain));
        }
    }
    table_add_note(table,
                   "For %g%% power at p < %g, uncorrected, if the true gain and its standard "
                   "deviation are those observed. From few seeds, both are uncertain.",
                   100 * TARGET_POWER, SIGNIFICANCE_LEVEL);
    table_add_partial_note(table, dataset);
    return table;
}

// The trapezoidal rule's weights over the number of labels, divided by its range. Settings with the
// same number of labels divide the weight of one point. The caller frees the result.
static double *compute_area_weights(const DatasetResults *dataset, SettingList list) {
    int count = list.setting_count;
    AUTO_FREE double *labeled_counts = NEW(double, count);
    for (int index = 0; index < count; index++) {
        Setting setting = list.settings[index];
        const Series *series = dataset_results_get_series(dataset, 0, setting.budget_index);
        labeled_counts[index] = series_get_labeled_count(series, setting.round_index);
    }
    AUTO_FREE int *order = argsort_descending(labeled_counts, count);
    double range = labeled_counts[order[0]] - labeled_counts[order[count - 1]];
    double *weights = NEW(double, count);
    int end = 0;
    for (int first = 0; first < count; first = end) {
        while (end < count && labeled_counts[order[end]] == labeled_counts[order[first]]) {
            end++;
        }
        double span =
            labeled_counts[order[MAX(first - 1, 0)]] - labeled_counts[order[MIN(end, count - 1)]];
        for (int rank = first; rank < end; rank++) {
            weights[order[rank]] = span / 2 / range / (end - first);
        }
    }
    return weights;
}

static MeanEstimate estimate_area_under_curve(const DatasetResults *dataset, int strategy_index,
                                              SettingList list, const double *weights) {
    AUTO_FREE double *areas = NEW(double, dataset->seed_count);
    for (int index = 0; index < list.setting_count; index++) {
        SampleView accuracies =
            setting_get_values(dataset, list.settings[index], strategy_index, METRIC_ACCURACY);
        for (int seed_index = 0; seed_index < dataset->seed_count; seed_index++) {
            areas[seed_index] += weights[index] * accuracies.values[seed_index];
        }
    }
    return estimate_mean((SampleView){.values = areas, .value_count = dataset->seed_count});
}

// Returns [setting][strategy]. The caller frees the result.
static double *compute_mean_accuracies(const DatasetResults *dataset, SettingList list) {
    double *means = NEW(double, (size_t)list.setting_count * dataset->strategy_count);
    double *cursor = means;
    for (int index = 0; index < list.setting_count; index++) {
        for (int strategy_index = 0; strategy_index < dataset->strategy_count; strategy_index++) {
            SampleView accuracies =
                setting_get_values(dataset, list.settings[index], strategy_index, METRIC_ACCURACY);
            *cursor++ = estimate_mean(accuracies).mean;
        }
    }
    return means;
}

// A rank is 1/2, plus 1 for each better strategy, plus 1/2 for each equal one, itself included.
// NaN if any mean is NaN.
static double compute_mean_rank(const double *means, int setting_count, int strategy_count,
                                int strategy_index) {
    double mean_rank = 0.5;
    for (int setting_index = 0; setting_index < setting_count; setting_index++) {
        const double *setting_means = means + (size_t)setting_index * strategy_count;
        for (int other_index = 0; other_index < strategy_count; other_index++) {
            double difference = setting_means[other_index] - setting_means[strategy_index];
            if (isnan(difference)) {
                return NAN;
            }
            if (difference > TIE_TOLERANCE) {
                mean_rank += 1.0 / setting_count;
            } else if (difference >= -TIE_TOLERANCE) {
                mean_rank += 0.5 / setting_count;
            }
        }
    }
    return mean_rank;
}

Table *create_ranking_table(AllocationList *allocations, const DatasetResults *dataset) {
    SettingList list = list_all_settings(allocations, dataset);
    if (list.setting_count < 2 || series_is_removal(dataset->series)) {
        return nullptr;
    }
    AUTO_FREE double *weights = compute_area_weights(dataset, list);
    AUTO_FREE double *means = compute_mean_accuracies(dataset, list);
    Table *table = table_create(allocations, dataset->strategy_count + 1, 3,
                                "%s: over all %d budgets and rounds", dataset->dataset_label,
                                list.setting_count);
    table_set_strategy_labels(table, dataset);
    table_set_entry(table, 0, 1, "area under the curve (%%)");
    table_set_entry(table, 0, 2, "mean rank");
    for (int index = 0; index < dataset->strategy_count; index++) {
        MeanEstimate area = estimate_area_under_curve(dataset, index, list, weights);
        table_set_estimate(table, index + 1, 1, area, (EstimateFormat){.metric = METRIC_ACCURACY});
        double rank = compute_mean_rank(means, list.setting_count, dataset->strategy_count, index);
        if (isnan(rank)) {
            table_set_entry(table, index + 1, 2, "n/a");
        } else {
            table_set_entry(table, index + 1, 2, "%.2f", rank);
        }
    }
    table_add_note(table, "The area under accuracy against labels is divided by the range of "
                          "labels. Rank 1 is the best.");
    table_add_partial_note(table, dataset);
    return table;
}

static int count_wins(const DatasetResults *dataset, SettingList list, int strategy_index,
                      int other_index) {
    int win_count = 0;
    for (int index = 0; index < list.setting_count; index++) {
        MeanEstimate gain =
            estimate_accuracy_gain(dataset, list.settings[index], strategy_index, other_index);
        win_count += gain.mean > 0 && compute_t_test_p_value(gain) < SIGNIFICANCE_LEVEL;
    }
    return win_count;
}

Table *create_win_table(AllocationList *allocations, const DatasetResults *dataset) {
    int strategy_count = dataset->strategy_count;
    if (strategy_count < 2 || strategy_count > MAX_WIN_TABLE_STRATEGY_COUNT ||
        dataset->seed_count < 2) {
        return nullptr;
    }
    SettingList list = list_all_settings(allocations, dataset);
    Table *table = table_create(allocations, strategy_count + 1, strategy_count + 1,
                                "%s: in how many of %d settings the row beats the column",
                                dataset->dataset_label, list.setting_count);
    table_set_entry(table, 0, 0, "strategy");
    for (int index = 0; index < strategy_count; index++) {
        table_set_entry(table, index + 1, 0, "%d. %s", index + 1,
                        dataset_results_get_strategy_label(dataset, index));
        table_set_entry(table, 0, index + 1, "%d.", index + 1);
        for (int other_index = 0; other_index < strategy_count; other_index++) {
            if (other_index != index) {
                table_set_entry(table, index + 1, other_index + 1, "%d",
                                count_wins(dataset, list, index, other_index));
            }
        }
    }
    table_add_note(table, "A win is a two-sided paired t-test with p < %g, uncorrected.",
                   SIGNIFICANCE_LEVEL);
    table_add_partial_note(table, dataset);
    return table;
}
