// Line and bar charts.
#pragma once

#include "experiments/report/canvas.h"

constexpr int BASELINE_STYLE = -1;
constexpr int DASH_PATTERN_COUNT = 3;

// The baseline is black, and the other curves take the styles in order.
static inline int plot_get_style(int curve_index, int baseline_index) {
    if (curve_index == baseline_index) {
        return BASELINE_STYLE;
    }
    return curve_index > baseline_index ? curve_index - 1 : curve_index;
}

typedef struct {
    double x;
    double y;     // NaN omits the point
    double error; // half the height of the band around `y`; NaN omits the band
} PlotPoint;

typedef struct {
    const char *label; // nullptr omits the curve from the legend
    int style;         // selects the color and the marker; BASELINE_STYLE is black
    const PlotPoint *points;
    int point_count;
    // These two distinguish curves of one style.
    double lightness;   // from 0, the style's color, to 1, white
    int dash_index;     // 0 is solid; there are DASH_PATTERN_COUNT patterns
    bool is_monochrome; // black in place of the style's color
} Curve;

typedef struct [[gnu::designated_init]] {
    const char *title;
    const char *x_label;
    const char *y_label;
    const Curve *curves;
    int curve_count;
    bool has_integer_x; // the x axis has ticks only at integers
    // Optional. The x axis is categorical, and the `x` of a point is an index into this array.
    const char *const *x_categories;
    int x_category_count;
    bool is_single_plot; // however many labels there are
} LineChart;

// The x axis is logarithmic if its values exceed 1 and span more than a factor of 20. A chart with
// more than eight labels becomes a grid with one small plot for each.
Canvas line_chart_draw(const LineChart *chart);

// Horizontal bars, each stacked from the same parts.
typedef struct [[gnu::designated_init]] {
    const char *title;
    const char *x_label;
    const char *const *bar_labels;
    const char *const *part_labels;
    int bar_count;
    int part_count;
    const double *values; // [bar][part]
} BarChart;

Canvas bar_chart_draw(const BarChart *chart);
