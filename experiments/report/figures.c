#include "experiments/report/figures.h"

#include "core/formats/markup.h"

// Each color at two opacities.
static constexpr int MAX_PLOTTED_CLASS_COUNT = 14;

static constexpr int HIDDEN_STYLE = BASELINE_STYLE - 1;

typedef struct [[gnu::designated_init]] {
    Metric metric;
    bool subtracts_baseline;
    const char *name;
    const char *y_label;
    const int *styles; // optional: for each strategy, its style or HIDDEN_STYLE
} CurveChartSpec;

typedef struct {
    Curve *curves;
    int curve_count;
} CurveList;

// Of several baselines, only the first is black.
static int get_strategy_style(const DatasetResults *dataset, int strategy_index) {
    if (!dataset->baseline_indices) {
        return strategy_index;
    }
    return plot_get_style(strategy_index, dataset->baseline_indices[0]);
}

static PlotPoint compute_point(const DatasetResults *dataset, const CurveChartSpec *spec,
                               int strategy_index, Setting setting) {
    SampleView values = setting_get_values(dataset, setting, strategy_index, spec->metric);
    MeanEstimate estimate;
    if (spec->subtracts_baseline) {
        int baseline_index = dataset->baseline_indices[strategy_index];
        estimate = estimate_mean_difference(
            values, setting_get_values(dataset, setting, baseline_index, spec->metric));
    } else {
        estimate = estimate_mean(values);
    }
    const Series *series =
        dataset_results_get_series(dataset, strategy_index, setting.budget_index);
    double scale = metric_get_display_scale(spec->metric);
    return (PlotPoint){
        .x = series_is_removal(series) ? series->tasks->initial_count
                                       : series_get_labeled_count(series, setting.round_index),
        .y = scale * estimate.mean,
        .error = scale * estimate.standard_error,
    };
}

static int compare_points_by_x(const void *left, const void *right) {
    double left_x = ((const PlotPoint *)left)->x;
    double right_x = ((const PlotPoint *)right)->x;
    return (left_x > right_x) - (left_x < right_x);
}

// Each budget with several rounds is a curve of its own. The budgets with at most one round are the
// points of one more curve. `list` must have room for budget_count + 1 more curves.
static void add_strategy_curves(CurveList *list, AllocationList *allocations,
                                const DatasetResults *dataset, const CurveChartSpec *spec,
                                int strategy_index) {
    Curve *first_curve = &list->curves[list->curve_count];
    int style =
        spec->styles ? spec->styles[strategy_index] : get_strategy_style(dataset, strategy_index);
    PlotPoint *final_points = ALLOCATION_LIST_NEW(allocations, PlotPoint, dataset->budget_count);
    int final_point_count = 0;
    for (int budget_index = 0; budget_index < dataset->budget_count; budget_index++) {
        const Series *series = dataset_results_get_series(dataset, strategy_index, budget_index);
        if (series->round_count <= 1 && (dataset->budget_count > 1 || series_is_removal(series))) {
            Setting setting = {.budget_index = budget_index, .round_index = series->round_count};
            final_points[final_point_count++] =
                compute_point(dataset, spec, strategy_index, setting);
            continue;
        }
        int point_count = series->round_count + 1;
        PlotPoint *points = ALLOCATION_LIST_NEW(allocations, PlotPoint, point_count);
        for (int round_index = 0; round_index < point_count; round_index++) {
            Setting setting = {.budget_index = budget_index, .round_index = round_index};
            points[round_index] = compute_point(dataset, spec, strategy_index, setting);
        }
        list->curves[list->curve_count++] =
            (Curve){.style = style, .points = points, .point_count = point_count};
    }
    if (final_point_count > 0) {
        qsort(final_points, final_point_count, sizeof *final_points, compare_points_by_x);
        list->curves[list->curve_count++] =
            (Curve){.style = style, .points = final_points, .point_count = final_point_count};
    }
    first_curve->label = dataset_results_get_strategy_label(dataset, strategy_index);
}

static void add_curve_chart(Document *document, const DatasetResults *dataset,
                            const CurveChartSpec *spec) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    size_t max_curve_count = (size_t)dataset->strategy_count * (dataset->budget_count + 1);
    CurveList list = {.curves = ALLOCATION_LIST_NEW(&allocations, Curve, max_curve_count)};
    for (int index = 0; index < dataset->strategy_count; index++) {
        // The gain of every baseline is 0, so only the first is drawn.
        bool is_redundant = spec->subtracts_baseline && dataset->baseline_indices[index] == index &&
                            get_strategy_style(dataset, index) != BASELINE_STYLE;
        if (spec->styles ? spec->styles[index] != HIDDEN_STYLE : !is_redundant) {
            add_strategy_curves(&list, &allocations, dataset, spec, index);
        }
    }
    AUTO_FREE char *title = string_format("%s: %s", dataset->dataset_label, spec->name);
    LineChart chart = {
        .title = title,
        .x_label = "labels (bands: one standard error)",
        .y_label = spec->y_label,
        .curves = list.curves,
        .curve_count = list.curve_count,
        .has_integer_x = true,
    };
    document_add_line_chart(document, title, &chart);
}

void figure_add_learning_curves(Document *document, const DatasetResults *dataset) {
    static const CurveChartSpec spec = {
        .metric = METRIC_ACCURACY,
        .name = "learning curves",
        .y_label = "accuracy (%)",
    };
    add_curve_chart(document, dataset, &spec);
}

void figure_add_balance_curves(Document *document, const DatasetResults *dataset) {
    static const CurveChartSpec spec = {
        .metric = METRIC_AB,
        .name = "class balance",
        .y_label = "AB (1 is even)",
    };
    add_curve_chart(document, dataset, &spec);
}

void figure_add_gain_curves(Document *document, const DatasetResults *dataset) {
    if (!dataset->baseline_indices) {
        return;
    }
    const char *baseline = dataset->baseline_label;
    bool is_removal = series_is_removal(dataset->series);
    AUTO_FREE char *name =
        is_removal ? string_copy("removal curves") : string_format("gain over %s", baseline);
    AUTO_FREE char *y_label =
        string_format("gain over %s%s (points)", baseline, is_removal ? " removal" : "");
    CurveChartSpec spec = {
        .metric = METRIC_ACCURACY,
        .subtracts_baseline = true,
        .name = name,
        .y_label = y_label,
    };
    add_curve_chart(document, dataset, &spec);
}

// With several embeddings, the label of a strategy that uses one is "strategy (embedding)". Returns
// the part from the space on, or nullptr.
static const char *find_embedding_suffix(const DatasetResults *dataset, int strategy_index) {
    const char *label = dataset_results_get_strategy_label(dataset, strategy_index);
    return string_ends_with(label, ")") ? strstr(label, " (") : nullptr;
}

static void add_removal_panel(Document *document, const DatasetResults *dataset, int first_index) {
    const char *suffix = find_embedding_suffix(dataset, first_index);
    AUTO_FREE int *styles = NEW(int, dataset->strategy_count);
    int style_count = 0;
    for (int index = 0; index < dataset->strategy_count; index++) {
        styles[index] = HIDDEN_STYLE;
        if (index == dataset->baseline_indices[first_index]) {
            styles[index] = BASELINE_STYLE;
        } else if (string_ends_with(dataset_results_get_strategy_label(dataset, index), suffix)) {
            if (index < first_index) {
                return; // that strategy has added the panel
            }
            styles[index] = style_count++;
        }
    }
    AUTO_FREE char *name = string_format("removal curves%s", suffix);
    AUTO_FREE char *y_label =
        string_format("gain over %s removal (points)", dataset->baseline_label);
    CurveChartSpec spec = {.metric = METRIC_ACCURACY,
                           .subtracts_baseline = true,
                           .name = name,
                           .y_label = y_label,
                           .styles = styles};
    add_curve_chart(document, dataset, &spec);
}

static void add_gain_over_pixels(Document *document, const DatasetResults *dataset,
                                 int pixels_index) {
    const char *pixels_label = dataset_results_get_strategy_label(dataset, pixels_index);
    int name_length = (int)(find_embedding_suffix(dataset, pixels_index) - pixels_label);
    AUTO_FREE char *prefix = string_format("%.*s (", name_length, pixels_label);
    AUTO_FREE int *styles = NEW(int, dataset->strategy_count);
    AUTO_FREE int *baseline_indices = NEW(int, dataset->strategy_count);
    int style_count = 0;
    for (int index = 0; index < dataset->strategy_count; index++) {
        baseline_indices[index] = pixels_index;
        styles[index] = HIDDEN_STYLE;
        if (index == pixels_index) {
            styles[index] = BASELINE_STYLE;
        } else if (string_starts_with(dataset_results_get_strategy_label(dataset, index), prefix)) {
            styles[index] = style_count++;
        }
    }
    DatasetResults relative_dataset = *dataset;
    relative_dataset.baseline_indices = baseline_indices;
    AUTO_FREE char *name = string_format("%.*s relative to pixels", name_length, pixels_label);
    CurveChartSpec spec = {.metric = METRIC_ACCURACY,
                           .subtracts_baseline = true,
                           .name = name,
                           .y_label = "gain over pixels (points)",
                           .styles = styles};
    add_curve_chart(document, &relative_dataset, &spec);
}

void figure_add_embedding_curves(Document *document, const DatasetResults *dataset) {
    bool is_removal = series_is_removal(dataset->series);
    for (int index = 0; index < dataset->strategy_count; index++) {
        const char *suffix = find_embedding_suffix(dataset, index);
        bool is_baseline = dataset->baseline_indices && dataset->baseline_indices[index] == index;
        if (!suffix || is_baseline) {
            continue;
        }
        if (is_removal && dataset->baseline_indices) {
            add_removal_panel(document, dataset, index);
        } else if (!is_removal && string_equals(suffix, " (pixels)")) {
            add_gain_over_pixels(document, dataset, index);
        }
    }
}

static Mixture get_mixture(const DatasetResults *dataset, int strategy_index) {
    return report_config_get_mixture(
        dataset_results_get_series(dataset, strategy_index, 0)->strategy);
}

// Returns the index of `label` in `labels`, to which it is appended if it is new.
static int find_or_add_label(const char **labels, int *label_count, const char *label) {
    labels[*label_count] = label;
    int index = 0;
    while (!string_equals(labels[index], label)) {
        index++;
    }
    *label_count += index == *label_count;
    return index;
}

void figure_add_mixture_curves(Document *document, const DatasetResults *dataset) {
    constexpr double MAX_LIGHTNESS = 0.75;
    if (!dataset->baseline_indices || series_is_removal(dataset->series)) {
        return;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    size_t max_curve_count = (size_t)dataset->strategy_count * (dataset->budget_count + 1);
    CurveList list = {.curves = ALLOCATION_LIST_NEW(&allocations, Curve, max_curve_count)};
    const char **parts = ALLOCATION_LIST_NEW(&allocations, const char *, dataset->strategy_count);
    int part_count = 0;
    int mixture_count = 0;
    CurveChartSpec spec = {.metric = METRIC_ACCURACY, .subtracts_baseline = true};
    for (int index = 0; index < dataset->strategy_count; index++) {
        Mixture mixture = get_mixture(dataset, index);
        if (index == dataset->baseline_indices[0]) {
            add_strategy_curves(&list, &allocations, dataset, &spec, index);
        } else if (mixture.part_label) {
            mixture_count++;
            int first_curve = list.curve_count;
            add_strategy_curves(&list, &allocations, dataset, &spec, index);
            for (int curve = first_curve; curve < list.curve_count; curve++) {
                list.curves[curve].style =
                    find_or_add_label(parts, &part_count, mixture.part_label);
                list.curves[curve].lightness = MAX_LIGHTNESS * (1 - mixture.fraction);
            }
        }
    }
    // The figure compares several mixture coefficients of a strategy.
    if (mixture_count == part_count) {
        return;
    }
    AUTO_FREE char *title = string_format("%s: mixed strategies", dataset->dataset_label);
    AUTO_FREE char *y_label = string_format("gain over %s (points)", dataset->baseline_label);
    LineChart chart = {
        .title = title,
        .x_label = "budget B (bands: one standard error)",
        .y_label = y_label,
        .curves = list.curves,
        .curve_count = list.curve_count,
        .has_integer_x = true,
        .is_single_plot = true,
    };
    document_add_line_chart(document, title, &chart);
}

void figure_add_class_counts(Document *document, const DatasetResults *dataset, Setting setting) {
    int class_count = dataset->classes.class_count;
    if (class_count == 0 || class_count > MAX_PLOTTED_CLASS_COUNT) {
        return;
    }
    AUTO_FREE const char **bar_labels = NEW(const char *, dataset->strategy_count);
    size_t value_count = (size_t)dataset->strategy_count * class_count;
    AUTO_FREE double *values = NEW(double, value_count);
    for (int index = 0; index < dataset->strategy_count; index++) {
        bar_labels[index] = dataset_results_get_strategy_label(dataset, index);
        const Series *series = dataset_results_get_series(dataset, index, setting.budget_index);
        const RoundRecord *round = series_get_round(series, 0, setting.round_index);
        if (!round) {
            continue;
        }
        for (int label = 0; label < MIN(class_count, round->class_count); label++) {
            values[index * class_count + label] = round->class_counts[label];
        }
    }
    int seed = dataset_results_get_series(dataset, 0, setting.budget_index)->tasks->seed;
    AUTO_FREE char *title = string_format("%s: classes at %s, seed %d", dataset->dataset_label,
                                          setting_get_name(dataset, setting).text, seed);
    BarChart chart = {
        .title = title,
        .x_label = "labels",
        .bar_labels = bar_labels,
        .part_labels = dataset->classes.names,
        .bar_count = dataset->strategy_count,
        .part_count = class_count,
        .values = values,
    };
    document_add_bar_chart(document, title, &chart);
}

static void append_attribute(StringBuffer *html, const char *name, const char *value) {
    string_buffer_append_format(html, " %s=\"", name);
    markup_append_html(html, value);
    string_buffer_append_string(html, "\"");
}

static void append_gallery_row(StringBuffer *html, const char *strategy_label,
                               const TaskRecord *record) {
    string_buffer_append_string(html, "<div class=\"gallery\"><span>");
    markup_append_html(html, strategy_label);
    string_buffer_append_string(html, "</span>");
    for (int index = 0; index < record->thumbnail_count; index++) {
        const Thumbnail *thumbnail = &record->thumbnails[index];
        string_buffer_append_string(html, "<img");
        append_attribute(html, "src", thumbnail->image_url);
        append_attribute(html, "alt", thumbnail->class_name);
        append_attribute(html, "title", thumbnail->class_name);
        string_buffer_append_string(html, ">");
    }
    string_buffer_append_string(html, "</div>\n");
}

void figure_add_gallery(Document *document, const DatasetResults *dataset, int budget_index) {
    bool has_heading = false;
    for (int index = 0; index < dataset->strategy_count; index++) {
        const Series *series = dataset_results_get_series(dataset, index, budget_index);
        const TaskRecord *record = series->records[0];
        if (!record || record->thumbnail_count == 0) {
            continue;
        }
        const ExperimentTask *task = series->tasks;
        if (!has_heading) {
            string_buffer_append_format(&document->html, "<h3>First %s at %s, seed %d</h3>\n",
                                        series_is_removal(series) ? "removals" : "picks",
                                        task_get_budget_name(task).text, task->seed);
            has_heading = true;
        }
        append_gallery_row(&document->html, task->strategy_label, record);
    }
}

void figure_add_durations(Document *document, const RunStatistics *statistics) {
    static const char *const PART_LABELS[] = {"training", "testing", "selecting"};
    constexpr int part_count = COUNT_OF(PART_LABELS);
    int bar_count = statistics->strategy_count + 1;
    AUTO_FREE const char **bar_labels = NEW(const char *, bar_count);
    size_t value_count = (size_t)bar_count * part_count;
    AUTO_FREE double *values = NEW(double, value_count);
    for (int bar = 0; bar < bar_count; bar++) {
        const WorkDurations *durations =
            bar == 0 ? &statistics->initial_sets : &statistics->strategies[bar - 1];
        bar_labels[bar] = bar == 0 ? "(initial sets)" : durations->strategy_label;
        double *bar_values = &values[bar * part_count];
        bar_values[0] = durations->training_seconds;
        bar_values[1] = durations->testing_seconds;
        bar_values[2] = durations->selection_seconds;
    }
    BarChart chart = {
        .title = "Where the time went",
        .x_label = "seconds (shared work counts for the first that needed it)",
        .bar_labels = bar_labels,
        .part_labels = PART_LABELS,
        .bar_count = bar_count,
        .part_count = part_count,
        .values = values,
    };
    document_add_bar_chart(document, "time", &chart);
}
