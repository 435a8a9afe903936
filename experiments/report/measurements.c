#include "experiments/report/measurements.h"

#include <math.h>

// The lowest mean that is within one standard error of the best mean.
static double compute_bold_threshold(const DatasetResults *dataset, Setting setting,
                                     Metric metric) {
    MeanEstimate best = {.mean = -INFINITY};
    for (int index = 0; index < dataset->strategy_count; index++) {
        MeanEstimate estimate = estimate_mean(setting_get_values(dataset, setting, index, metric));
        if (estimate.mean > best.mean) {
            best = estimate;
        }
    }
    double margin = isnan(best.standard_error) ? 0 : best.standard_error;
    return best.mean - margin - 1e-12;
}

static void fill_measured_column(Table *table, int column, const DatasetResults *dataset,
                                 Setting setting, Metric metric) {
    table_set_entry(table, 0, column, "%s", setting_get_name(dataset, setting).text);
    double bold_threshold = compute_bold_threshold(dataset, setting, metric);
    for (int index = 0; index < dataset->strategy_count; index++) {
        const Series *series = dataset_results_get_series(dataset, index, setting.budget_index);
        if (series->finished_count == 0) {
            table_set_entry(table, index + 1, column, "not run");
            continue;
        }
        AUTO_FREE char *suffix = nullptr;
        if (series->finished_count < series->seed_count) {
            suffix = string_format(" (%d of %d)", series->finished_count, series->seed_count);
        }
        MeanEstimate estimate = estimate_mean(setting_get_values(dataset, setting, index, metric));
        TableEntry *entry =
            table_set_estimate(table, index + 1, column, estimate,
                               (EstimateFormat){.metric = metric, .suffix = suffix});
        entry->is_bold = dataset->strategy_count > 1 && !series_is_removal(series) &&
                         estimate.mean >= bold_threshold;
    }
}

static const PublishedFigure *find_figure(const PublishedResults *published,
                                          const DatasetResults *dataset, Setting setting,
                                          int strategy_index) {
    BudgetName budget_name = setting_get_name(dataset, setting);
    return published_results_find_figure(
        published, dataset->series->tasks->dataset_label, budget_name.text,
        dataset_results_get_strategy_label(dataset, strategy_index));
}

static bool has_published_column(const PublishedResults *published, const DatasetResults *dataset,
                                 Setting setting, Metric metric) {
    Metric published_metric =
        published->metric == PUBLISHED_METRIC_AB ? METRIC_AB : METRIC_ACCURACY;
    if (metric != published_metric) {
        return false;
    }
    for (int index = 0; index < dataset->strategy_count; index++) {
        if (find_figure(published, dataset, setting, index)) {
            return true;
        }
    }
    return false;
}

static void fill_published_column(Table *table, int column, const PublishedResults *published,
                                  const DatasetResults *dataset, Setting setting, Metric metric) {
    table_set_entry(table, 0, column, "published");
    double scale = metric_get_display_scale(metric);
    for (int index = 0; index < dataset->strategy_count; index++) {
        const PublishedFigure *figure = find_figure(published, dataset, setting, index);
        if (!figure) {
            continue;
        }
        MeanEstimate estimate = {
            .mean = figure->mean / scale,
            .standard_error = figure->standard_error / scale,
        };
        table_set_estimate(table, index + 1, column, estimate, (EstimateFormat){.metric = metric});
    }
}

static void add_published_notes(Table *table, const PublishedResults *published) {
    table_add_note(table, "Published: %s; not measured here.", published->source);
    for (int index = 0; index < published->deviation_count; index++) {
        table_add_note(table, "Departure: %s", published->deviations[index]);
    }
    for (int index = 0; index < published->remark_count; index++) {
        table_add_note(table, "%s", published->remarks[index]);
    }
}

// Over all seeds and rounds of a series.
typedef struct {
    int fallback_count;
    int low_regime_count;
    int random_regime_count;
    int high_regime_count;
} DiagnosticCounts;

static DiagnosticCounts count_diagnostics(const Series *series) {
    DiagnosticCounts counts = {};
    for (int round_index = 0; round_index <= series->round_count; round_index++) {
        for (int seed_index = 0; seed_index < series->seed_count; seed_index++) {
            RoundDiagnostics diagnostics = series_get_diagnostics(series, seed_index, round_index);
            counts.fallback_count += diagnostics.used_random_fallback;
            counts.low_regime_count += diagnostics.regime == REGIME_LOW;
            counts.random_regime_count += diagnostics.regime == REGIME_RANDOM;
            counts.high_regime_count += diagnostics.regime == REGIME_HIGH;
        }
    }
    return counts;
}

static void add_fallback_note(Table *table, const DatasetResults *dataset) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer list = {};
    for (int strategy_index = 0; strategy_index < dataset->strategy_count; strategy_index++) {
        int fallback_count = 0;
        for (int budget_index = 0; budget_index < dataset->budget_count; budget_index++) {
            const Series *series =
                dataset_results_get_series(dataset, strategy_index, budget_index);
            fallback_count += count_diagnostics(series).fallback_count;
        }
        if (fallback_count > 0) {
            string_buffer_append_format(&list, "%s%s %d", list.length > 0 ? ", " : "",
                                        dataset_results_get_strategy_label(dataset, strategy_index),
                                        fallback_count);
        }
    }
    if (list.length > 0) {
        table_add_note(table, "Queries made at random for want of a model: %s.", list.data);
    }
}

static char *format_metric_title(const DatasetResults *dataset, Metric metric) {
    const char *metric_name = metric == METRIC_AB ? "class balance (AB)" : "accuracy (%)";
    if (dataset->seed_count == 1) {
        return string_format("%s: %s, one seed", dataset->dataset_label, metric_name);
    }
    return string_format("%s: %s, mean ± standard error of %d seeds", dataset->dataset_label,
                         metric_name, dataset->seed_count);
}

Table *create_metric_table(AllocationList *allocations, const DatasetResults *dataset,
                           Metric metric, const PublishedResults *published) {
    SettingList columns = list_column_settings(allocations, dataset);
    int published_column_count = 0;
    for (int index = 0; index < columns.setting_count; index++) {
        published_column_count +=
            has_published_column(published, dataset, columns.settings[index], metric);
    }
    AUTO_FREE char *title = format_metric_title(dataset, metric);
    Table *table = table_create(allocations, dataset->strategy_count + 1,
                                columns.setting_count + published_column_count + 1, "%s", title);
    table_set_strategy_labels(table, dataset);
    int column = 1;
    for (int index = 0; index < columns.setting_count; index++) {
        Setting setting = columns.settings[index];
        fill_measured_column(table, column++, dataset, setting, metric);
        if (has_published_column(published, dataset, setting, metric)) {
            fill_published_column(table, column++, published, dataset, setting, metric);
        }
    }
    table_add_partial_note(table, dataset);
    add_fallback_note(table, dataset);
    if (published_column_count > 0) {
        add_published_notes(table, published);
    }
    return table;
}

static void fill_balance_row(Table *table, int row, const Series *series) {
    SampleView ace_values = series_get_values(series, METRIC_ACE, series->round_count);
    for (int seed_index = 0; seed_index < series->seed_count; seed_index++) {
        const RoundRecord *round = series_get_round(series, seed_index, series->round_count);
        if (!round) {
            continue;
        }
        ClassCountRange range = round_get_class_count_range(round);
        table_set_entry(table, row, seed_index + 1, "%.0f / %.0f / %.1f", range.max_count,
                        range.min_count, ace_values.values[seed_index]);
    }
    MeanEstimate mean_ab = estimate_mean(series_get_values(series, METRIC_AB, series->round_count));
    mean_ab.standard_error = NAN; // the paper's table has none
    table_set_estimate(table, row, series->seed_count + 1, mean_ab,
                       (EstimateFormat){.metric = METRIC_AB});
}

Table *create_balance_table(AllocationList *allocations, const DatasetResults *dataset,
                            int budget_index) {
    const ExperimentTask *tasks = dataset_results_get_series(dataset, 0, budget_index)->tasks;
    Table *table = table_create(allocations, dataset->strategy_count + 1, dataset->seed_count + 2,
                                "%s, %s: largest class / smallest class / ACE",
                                dataset->dataset_label, task_get_budget_name(tasks).text);
    table_set_strategy_labels(table, dataset);
    for (int seed_index = 0; seed_index < dataset->seed_count; seed_index++) {
        table_set_entry(table, 0, seed_index + 1, "seed %d", tasks[seed_index].seed);
    }
    table_set_entry(table, 0, dataset->seed_count + 1, "AAB");
    for (int index = 0; index < dataset->strategy_count; index++) {
        fill_balance_row(table, index + 1,
                         dataset_results_get_series(dataset, index, budget_index));
    }
    return table;
}

// Returns whether the strategy chose a regime in any round.
static bool fill_regime_row(Table *table, int row, const DatasetResults *dataset,
                            int strategy_index) {
    table_set_entry(table, row, 0, "%s",
                    dataset_results_get_strategy_label(dataset, strategy_index));
    int total_count = 0;
    for (int budget_index = 0; budget_index < dataset->budget_count; budget_index++) {
        DiagnosticCounts counts =
            count_diagnostics(dataset_results_get_series(dataset, strategy_index, budget_index));
        table_set_entry(table, row, budget_index + 1, "%d / %d / %d", counts.low_regime_count,
                        counts.random_regime_count, counts.high_regime_count);
        total_count +=
            counts.low_regime_count + counts.random_regime_count + counts.high_regime_count;
    }
    return total_count > 0;
}

Table *create_regime_table(AllocationList *allocations, const DatasetResults *dataset) {
    Table *table = table_create(allocations, dataset->strategy_count + 1, dataset->budget_count + 1,
                                "%s: regimes chosen (low / random / high)", dataset->dataset_label);
    table_set_entry(table, 0, 0, "strategy");
    for (int budget_index = 0; budget_index < dataset->budget_count; budget_index++) {
        const Series *series = dataset_results_get_series(dataset, 0, budget_index);
        table_set_entry(table, 0, budget_index + 1, "%s", task_get_budget_name(series->tasks).text);
    }
    // The next strategy overwrites the row of one that chose no regime.
    int row_count = 1;
    for (int index = 0; index < dataset->strategy_count; index++) {
        if (fill_regime_row(table, row_count, dataset, index)) {
            row_count++;
        }
    }
    table->row_count = row_count;
    return row_count > 1 ? table : nullptr;
}
