// The dimensions, the colors and the axes that both kinds of chart use.
#pragma once

#include "experiments/report/canvas.h"

constexpr int PLOT_WIDTH = 420;
constexpr int PLOT_HEIGHT = 270;
constexpr int TOP_MARGIN = 12;
constexpr int BOTTOM_MARGIN = 52;
constexpr int LEGEND_LINE_HEIGHT = 19;
constexpr int COLOR_COUNT = 7;

// Black for a negative `style`. The colors repeat after COLOR_COUNT styles.
uint32_t plot_get_color(int style);
// The reserved width of the widest of `labels`, in the default text style.
int plot_get_max_label_width(const char *const *labels, int label_count);

typedef struct {
    // On a logarithmic axis, these three are logarithms to base 10.
    double min;
    double max;
    double tick_step;

    double start;  // the coordinate of `min`
    double length; // negative for an axis that points up
    bool is_logarithmic;
} Axis;

// An axis that includes the values from `min` to `max`, and ends at ticks. If `min` exceeds `max`,
// as it does without any value, the axis spans 0 to 1.
Axis axis_init_linear(double min, double max, double min_tick_step, double start, double length);
Axis axis_init_logarithmic(double min, double max, double start, double length);
double axis_get_coordinate(Axis axis, double value);

typedef enum {
    AXIS_HORIZONTAL,
    AXIS_VERTICAL,
} AxisOrientation;

// Draws a label for each tick of `axis`, and a grid line along `cross_axis`.
void axis_draw_ticks(Canvas *canvas, Axis axis, AxisOrientation orientation, Axis cross_axis);
// Draws the left and the bottom edge of a plot.
void axis_draw_frame(Canvas *canvas, Axis x_axis, Axis y_axis);
