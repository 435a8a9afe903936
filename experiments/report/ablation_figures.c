#include "experiments/report/ablation_figures.h"

#include <limits.h>
#include <math.h>

#include "core/base/hash_map.h"
#include "experiments/config/grid.h"
#include "experiments/report/layout.h"

static constexpr int MAX_PLOTTED_SETTING_COUNT = 4;

// The position of one row of the combined table in the plots of one axis.
typedef struct {
    int strategy_number;
    int style;
    int category_index;    // of the axis's value; -1 if the variant has no such option
    int combination_index; // of the values of the other axes
} RowPosition;

typedef struct {
    const DatasetResults *combined;
    const char *key;
    RowPosition *positions;
    const char **categories;
    int category_count;
    const char **combinations;
    int combination_count;
    AllocationList allocations;
} AxisLayout;

static void axis_layout_deinit(AxisLayout *layout) {
    allocation_list_deinit(&layout->allocations);
}

// Adopts `text`, and returns its index in `texts`, to which it is appended if it is new.
static int intern_text(AxisLayout *layout, HashMap *indices, const char **texts, int *text_count,
                       char *text) {
    allocation_list_add(&layout->allocations, text);
    int index = *hash_map_add(indices, hash_string((Hash){}, text), *text_count);
    if (index == *text_count) {
        texts[(*text_count)++] = text;
    }
    return index;
}

static char *format_other_values(const Json *values, const Json *axes, const char *key) {
    OWNED(Json) *other_values = json_create_object();
    JSON_EACH (axis, axes) {
        const char *other_key = json_get_key(axis);
        if (!string_equals(other_key, key)) {
            json_set_if_present(other_values, other_key, json_copy(json_get(values, other_key)));
        }
    }
    return grid_format_values(other_values);
}

static AxisLayout axis_layout_init(const DatasetResults *combined, const char *baseline_label,
                                   const Json *axes, const char *key) {
    int row_count = combined->strategy_count;
    AxisLayout layout = {.combined = combined, .key = key};
    layout.positions = ALLOCATION_LIST_NEW(&layout.allocations, RowPosition, row_count);
    layout.categories = ALLOCATION_LIST_NEW(&layout.allocations, const char *, row_count);
    layout.combinations = ALLOCATION_LIST_NEW(&layout.allocations, const char *, row_count);
    HashMap category_indices = hash_map_create(row_count, &layout.allocations);
    HashMap combination_indices = hash_map_create(row_count, &layout.allocations);
    int strategy_number = 0;
    int baseline_number = INT_MAX;
    for (int row = 0; row < row_count; row++) {
        const ExperimentTask *task = dataset_results_get_series(combined, row, 0)->tasks;
        const char *previous_label = dataset_results_get_strategy_label(combined, MAX(row - 1, 0));
        strategy_number += !string_equals(task->strategy_label, previous_label);
        if (baseline_label && string_equals(task->strategy_label, baseline_label)) {
            baseline_number = strategy_number;
        }
        RowPosition *position = &layout.positions[row];
        *position = (RowPosition){
            .strategy_number = strategy_number,
            .style = plot_get_style(strategy_number, baseline_number),
            .category_index = -1,
        };
        const Json *value = json_get(task->grid_values, key);
        if (!value) {
            continue;
        }
        position->category_index = intern_text(&layout, &category_indices, layout.categories,
                                               &layout.category_count, grid_format_value(value));
        position->combination_index = intern_text(
            &layout, &combination_indices, layout.combinations, &layout.combination_count,
            format_other_values(task->grid_values, axes, key));
    }
    return layout;
}

// Each combination has a dash pattern, so with more of them only the first is plotted.
static int count_plotted_combinations(const AxisLayout *layout) {
    constexpr int MAX_CURVE_COUNT = 15;
    int strategy_count =
        layout->positions[layout->combined->strategy_count - 1].strategy_number + 1;
    bool has_room = layout->combination_count <= DASH_PATTERN_COUNT &&
                    layout->combination_count * strategy_count <= MAX_CURVE_COUNT;
    return has_room ? layout->combination_count : 1;
}

// Without a point, the curve has no label.
static Curve create_curve(AxisLayout *layout, Setting setting, int strategy_number,
                          int combination_index) {
    PlotPoint *points =
        ALLOCATION_LIST_NEW(&layout->allocations, PlotPoint, layout->category_count);
    for (int index = 0; index < layout->category_count; index++) {
        points[index] = (PlotPoint){.x = index, .y = NAN, .error = NAN};
    }
    Curve curve = {
        .points = points,
        .point_count = layout->category_count,
        .dash_index = combination_index,
    };
    double scale = metric_get_display_scale(METRIC_ACCURACY);
    for (int row = 0; row < layout->combined->strategy_count; row++) {
        RowPosition position = layout->positions[row];
        if (position.category_index < 0 || position.strategy_number != strategy_number ||
            position.combination_index != combination_index) {
            continue;
        }
        MeanEstimate accuracy =
            estimate_mean(setting_get_values(layout->combined, setting, row, METRIC_ACCURACY));
        points[position.category_index].y = scale * accuracy.mean;
        points[position.category_index].error = scale * accuracy.standard_error;
        curve.style = position.style;
        curve.label = dataset_results_get_strategy_label(layout->combined, row);
    }
    if (curve.label && count_plotted_combinations(layout) > 1) {
        char *label = string_format("%s, %s", curve.label, layout->combinations[combination_index]);
        curve.label = allocation_list_add(&layout->allocations, label);
    }
    return curve;
}

static void add_figure(Document *document, AxisLayout *layout, Setting setting) {
    const DatasetResults *combined = layout->combined;
    int strategy_count = layout->positions[combined->strategy_count - 1].strategy_number + 1;
    int combination_count = count_plotted_combinations(layout);
    int curve_count = strategy_count * combination_count;
    AUTO_FREE Curve *curves = NEW(Curve, curve_count);
    for (int index = 0; index < curve_count; index++) {
        curves[index] =
            create_curve(layout, setting, index / combination_count, index % combination_count);
    }
    bool names_combination = combination_count == 1 && *layout->combinations[0];
    AUTO_FREE char *title =
        string_format("%s: %s at %s%s%s", combined->dataset_label, layout->key,
                      setting_get_name(combined, setting).text, names_combination ? ", with " : "",
                      names_combination ? layout->combinations[0] : "");
    AUTO_FREE char *x_label = string_format("%s (bars: one standard error)", layout->key);
    LineChart chart = {
        .title = title,
        .x_label = x_label,
        .y_label = "accuracy (%)",
        .curves = curves,
        .curve_count = curve_count,
        .x_categories = layout->categories,
        .x_category_count = layout->category_count,
        .is_single_plot = combination_count > 1,
    };
    document_add_line_chart(document, title, &chart);
}

static void add_axis_figures(Document *document, const DatasetResults *combined,
                             const char *baseline_label, const Json *axes, const char *key) {
    [[gnu::cleanup(axis_layout_deinit)]] AxisLayout layout =
        axis_layout_init(combined, baseline_label, axes, key);
    if (layout.category_count < 2) {
        return;
    }
    SettingList columns = list_column_settings(&layout.allocations, combined);
    int plot_count = MIN(columns.setting_count, MAX_PLOTTED_SETTING_COUNT);
    for (int plot = 0; plot < plot_count; plot++) {
        // Evenly spaced, and including the first and the last.
        int index = plot * (columns.setting_count - 1) / MAX(plot_count - 1, 1);
        add_figure(document, &layout, columns.settings[index]);
    }
}

void ablation_add_figures(Document *document, const DatasetResults *combined,
                          const char *baseline_label, const Json *axes) {
    JSON_EACH (axis, axes) {
        add_axis_figures(document, combined, baseline_label, axes, json_get_key(axis));
    }
}
