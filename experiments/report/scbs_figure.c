#include "experiments/report/scbs_figure.h"

#include <math.h>

#include "experiments/report/ablation.h"
#include "experiments/report/layout.h"

static constexpr double COMPETITOR_LIGHTNESS = 0.6;

static bool is_scbs_variant(const Series *series) {
    const Json *name = series->strategy ? json_get(series->strategy, "name") : nullptr;
    return json_is_string(name) && strstr(json_get_string(series->strategy, "name"), "scbs-");
}

static bool is_figure_applicable(const Results *results) {
    bool has_scbs_variant = false;
    for (int index = 0; index < results->dataset_count; index++) {
        const DatasetResults *dataset = &results->datasets[index];
        if (!dataset->config.is_balance_study || ablation_includes_dataset(results, dataset)) {
            return false;
        }
    }
    for (int index = 0; index < results->datasets[0].strategy_count; index++) {
        has_scbs_variant |=
            is_scbs_variant(dataset_results_get_series(results->datasets, index, 0));
    }
    return has_scbs_variant;
}

// The series of `dataset` with the strategy and the budget of `task`. Merged runs may have none.
static const Series *find_series(const DatasetResults *dataset, const ExperimentTask *task) {
    for (int index = 0; index < dataset->strategy_count * dataset->budget_count; index++) {
        const ExperimentTask *other = dataset->series[index].tasks;
        if (string_equals(other->strategy_label, task->strategy_label) &&
            other->initial_count == task->initial_count &&
            other->query_count == task->query_count && other->round_count == task->round_count) {
            return &dataset->series[index];
        }
    }
    return nullptr;
}

// Each data set has the same weight.
static double compute_mean_accuracy(const Results *results, const ExperimentTask *task,
                                    int round_index) {
    AUTO_FREE double *means = NEW(double, results->dataset_count);
    for (int index = 0; index < results->dataset_count; index++) {
        const Series *series = find_series(&results->datasets[index], task);
        means[index] =
            series ? estimate_mean(series_get_values(series, METRIC_ACCURACY, round_index)).mean
                   : NAN;
    }
    return estimate_mean((SampleView){.values = means, .value_count = results->dataset_count}).mean;
}

static Curve create_curve(AllocationList *allocations, const Results *results,
                          const Series *series) {
    int point_count = series->round_count + 1;
    PlotPoint *points = ALLOCATION_LIST_NEW(allocations, PlotPoint, point_count);
    for (int round_index = 0; round_index < point_count; round_index++) {
        points[round_index] = (PlotPoint){
            .x = series_get_labeled_count(series, round_index),
            .y = metric_get_display_scale(METRIC_ACCURACY) *
                 compute_mean_accuracy(results, series->tasks, round_index),
            .error = NAN,
        };
    }
    return (Curve){
        .label = series->tasks->strategy_label,
        .points = points,
        .point_count = point_count,
        .is_monochrome = true,
        .lightness = is_scbs_variant(series) ? 0 : COMPETITOR_LIGHTNESS,
    };
}

static void add_chart(Document *document, const Results *results, int budget_index) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const DatasetResults *dataset = &results->datasets[0];
    Curve *curves = ALLOCATION_LIST_NEW(&allocations, Curve, dataset->strategy_count);
    int curve_count = 0;
    // The SCBS variants come last, so that they are drawn on top and have consecutive markers.
    for (int pass = 0; pass < 2; pass++) {
        for (int index = 0; index < dataset->strategy_count; index++) {
            const Series *series = dataset_results_get_series(dataset, index, budget_index);
            if (is_scbs_variant(series) == (pass == 1)) {
                curves[curve_count] = create_curve(&allocations, results, series);
                curves[curve_count].style = curve_count;
                curve_count++;
            }
        }
    }
    LineChart chart = {
        .title = "Mean accuracy over all data sets and seeds",
        .x_label = "labels",
        .y_label = "accuracy (%)",
        .curves = curves,
        .curve_count = curve_count,
        .has_integer_x = true,
        .is_single_plot = true,
    };
    document_add_line_chart(document, "mean accuracy", &chart);
}

void scbs_figure_add_section(Document *document, const Results *results) {
    if (results->dataset_count == 0 || !is_figure_applicable(results)) {
        return;
    }
    bool has_heading = false;
    for (int index = 0; index < results->datasets[0].budget_count; index++) {
        if (dataset_results_get_series(results->datasets, 0, index)->round_count < 2) {
            continue;
        }
        if (!has_heading) {
            document_add_heading(document, "All data sets");
            has_heading = true;
        }
        add_chart(document, results, index);
    }
}
