#include <math.h>

#include "core/base/sort.h"
#include "core/base/string_buffer.h"
#include "experiments/report/axis.h"
#include "experiments/report/plot.h"

static constexpr int LEFT_MARGIN = 64;
// A curve with more points has about 8 markers.
static constexpr int MAX_MARKER_COUNT = 24;
// In each plot of a grid. With all curves in each, the file would grow quadratically.
static constexpr int MAX_GRAY_CURVE_COUNT = 10;
static constexpr double MARKER_RADIUS = 3.5;
static constexpr double SLANTED_LABEL_DEGREES = 30;

typedef struct {
    Vertex offsets[4];
    int vertex_count; // 0 for a circle
} Marker;

// Markers distinguish the curves in grayscale too.
static const Marker MARKERS[] = {
    {},
    {.offsets = {{-3, -3}, {3, -3}, {3, 3}, {-3, 3}}, .vertex_count = 4},
    {.offsets = {{0, -4.5}, {4, 3}, {-4, 3}}, .vertex_count = 3},
    {.offsets = {{0, -4.5}, {4.5, 0}, {0, 4.5}, {-4.5, 0}}, .vertex_count = 4},
    {.offsets = {{0, 4.5}, {4, -3}, {-4, -3}}, .vertex_count = 3},
};

typedef struct {
    double min_x;
    double max_x;
    double min_y;
    double max_y;
    int label_count;
    int max_label_width;
} ChartExtent;

typedef struct {
    int left;
    int top;
    int width;
    int height;
} Frame;

typedef struct {
    Axis x;
    Axis y;
} Axes;

static ChartExtent compute_extent(const LineChart *chart) {
    ChartExtent extent = {
        .min_x = INFINITY,
        .max_x = -INFINITY,
        .min_y = INFINITY,
        .max_y = -INFINITY,
    };
    for (int curve_index = 0; curve_index < chart->curve_count; curve_index++) {
        const Curve *curve = &chart->curves[curve_index];
        if (curve->label) {
            int label_width = canvas_estimate_text_width(curve->label, (TextStyle){});
            extent.label_count++;
            extent.max_label_width = MAX(extent.max_label_width, label_width);
        }
        for (int point_index = 0; point_index < curve->point_count; point_index++) {
            PlotPoint point = curve->points[point_index];
            if (isnan(point.y)) {
                continue;
            }
            double error = isnan(point.error) ? 0 : point.error;
            extent.min_x = fmin(extent.min_x, point.x);
            extent.max_x = fmax(extent.max_x, point.x);
            extent.min_y = fmin(extent.min_y, point.y - error);
            extent.max_y = fmax(extent.max_y, point.y + error);
        }
    }
    return extent;
}

// The width of the widest category label if the labels would overlap unless slanted; otherwise 0.
static int get_slanted_label_width(const LineChart *chart) {
    int width = plot_get_max_label_width(chart->x_categories, chart->x_category_count);
    return (width + 6) * chart->x_category_count > PLOT_WIDTH ? width : 0;
}

static void draw_categories(Canvas *canvas, const LineChart *chart, Axes axes) {
    constexpr int MAX_LABEL_COUNT = 16;
    TextStyle style = {.anchor = TEXT_ANCHOR_MIDDLE};
    if (get_slanted_label_width(chart) > 0) {
        style = (TextStyle){.anchor = TEXT_ANCHOR_END, .angle_degrees = SLANTED_LABEL_DEGREES};
    }
    int stride = CEIL_DIV(chart->x_category_count, MAX_LABEL_COUNT);
    for (int index = 0; index < chart->x_category_count; index += stride) {
        Vertex position = {.x = axis_get_coordinate(axes.x, index), .y = axes.y.start + 17};
        canvas_add_text(canvas, position, style, chart->x_categories[index]);
    }
}

static Axis create_x_axis(const LineChart *chart, ChartExtent extent, Frame frame) {
    if (chart->x_categories) {
        return (Axis){
            .min = -0.5,
            .max = chart->x_category_count - 0.5,
            .start = frame.left,
            .length = frame.width,
        };
    }
    if (extent.min_x > 1 && extent.max_x > 20 * extent.min_x) {
        return axis_init_logarithmic(extent.min_x, extent.max_x, frame.left, frame.width);
    }
    double min_tick_step = chart->has_integer_x ? 1 : 0;
    return axis_init_linear(extent.min_x, extent.max_x, min_tick_step, frame.left, frame.width);
}

static Axes draw_axes(Canvas *canvas, const LineChart *chart, ChartExtent extent, Frame frame) {
    Axes axes = {
        .x = create_x_axis(chart, extent, frame),
        .y = axis_init_linear(extent.min_y, extent.max_y, 0, frame.top + frame.height,
                              -frame.height),
    };
    if (chart->x_categories) {
        draw_categories(canvas, chart, axes);
    } else {
        axis_draw_ticks(canvas, axes.x, AXIS_HORIZONTAL, axes.y);
    }
    axis_draw_ticks(canvas, axes.y, AXIS_VERTICAL, axes.x);
    axis_draw_frame(canvas, axes.x, axes.y);
    return axes;
}

static void draw_axis_labels(Canvas *canvas, const char *x_label, const char *y_label,
                             Frame frame) {
    canvas_add_text(canvas, (Vertex){.x = frame.left + frame.width / 2.0, .y = canvas->height - 12},
                    (TextStyle){.anchor = TEXT_ANCHOR_MIDDLE}, x_label);
    // A label that is longer than the frame starts at the top of the canvas.
    TextStyle style = {.anchor = TEXT_ANCHOR_MIDDLE, .angle_degrees = 90};
    double y =
        fmax(frame.top + frame.height / 2.0, canvas_estimate_text_width(y_label, style) / 2.0);
    canvas_add_text(canvas, (Vertex){.x = frame.left - LEFT_MARGIN + 18, .y = y}, style, y_label);
}

static uint32_t get_curve_color(const Curve *curve) {
    uint32_t color = plot_get_color(curve->is_monochrome ? BASELINE_STYLE : curve->style);
    uint32_t lightened_color = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t channel = color >> shift & 0xff;
        lightened_color |= (channel + (uint32_t)(curve->lightness * (0xff - channel))) << shift;
    }
    return lightened_color;
}

static Paint get_line_paint(const Curve *curve) {
    static constexpr double DASH_LENGTHS[DASH_PATTERN_COUNT] = {0, 7, 2};
    return (Paint){
        .color = get_curve_color(curve),
        .line_width = 1.8,
        .dash_length = DASH_LENGTHS[curve->dash_index % DASH_PATTERN_COUNT],
    };
}

static void draw_marker(Canvas *canvas, const Curve *curve, Vertex center) {
    Marker marker = MARKERS[MAX(curve->style, 0) % COUNT_OF(MARKERS)];
    Paint paint = {.color = get_curve_color(curve)};
    if (marker.vertex_count == 0) {
        canvas_add_circle(canvas, center, MARKER_RADIUS, paint);
        return;
    }
    for (int index = 0; index < marker.vertex_count; index++) {
        marker.offsets[index].x += center.x;
        marker.offsets[index].y += center.y;
    }
    canvas_add_path(canvas, marker.offsets, marker.vertex_count, paint);
}

static Vertex get_vertex(Axes axes, double x, double y) {
    return (Vertex){.x = axis_get_coordinate(axes.x, x), .y = axis_get_coordinate(axes.y, y)};
}

static void draw_error_bars(Canvas *canvas, const Curve *curve, Axes axes) {
    Paint paint = {.color = get_curve_color(curve), .transparency = 0.3, .line_width = 1};
    for (int index = 0; index < curve->point_count; index++) {
        PlotPoint point = curve->points[index];
        if (!isnan(point.y + point.error)) {
            canvas_add_line(canvas, get_vertex(axes, point.x, point.y - point.error),
                            get_vertex(axes, point.x, point.y + point.error), paint);
        }
    }
}

// The outline follows the upper edge from left to right, then the lower edge back.
static void draw_error_band(Canvas *canvas, const Curve *curve, Axes axes, double transparency) {
    AUTO_FREE Vertex *vertices = NEW(Vertex, 2 * (size_t)curve->point_count);
    int vertex_count = 0;
    for (int step = 0; step < 2 * curve->point_count; step++) {
        bool is_lower_edge = step >= curve->point_count;
        PlotPoint point = curve->points[is_lower_edge ? 2 * curve->point_count - 1 - step : step];
        if (!isnan(point.y + point.error)) {
            double offset = is_lower_edge ? -point.error : point.error;
            vertices[vertex_count++] = get_vertex(axes, point.x, point.y + offset);
        }
    }
    canvas_add_path(canvas, vertices, vertex_count,
                    (Paint){.color = get_curve_color(curve), .transparency = transparency});
}

// A band would imply values between the categories.
static void draw_errors(Canvas *canvas, const LineChart *chart, const Curve *curve, Axes axes) {
    if (chart->x_categories || curve->point_count == 1) {
        draw_error_bars(canvas, curve, axes);
    } else {
        // Many overlapping bands would hide the light curves.
        draw_error_band(canvas, curve, axes, chart->is_single_plot ? 0.94 : 0.87);
    }
}

static void draw_line(Canvas *canvas, const Curve *curve, Axes axes, Paint paint) {
    AUTO_FREE Vertex *vertices = NEW(Vertex, curve->point_count);
    int vertex_count = 0;
    for (int index = 0; index < curve->point_count; index++) {
        PlotPoint point = curve->points[index];
        if (!isnan(point.y)) {
            vertices[vertex_count++] = get_vertex(axes, point.x, point.y);
        }
    }
    canvas_add_path(canvas, vertices, vertex_count, paint);
}

static void draw_curve(Canvas *canvas, const Curve *curve, Axes axes) {
    draw_line(canvas, curve, axes, get_line_paint(curve));
    int stride = curve->point_count > MAX_MARKER_COUNT ? curve->point_count / 8 : 1;
    for (int index = MAX(curve->style, 0) % stride; index < curve->point_count; index += stride) {
        PlotPoint point = curve->points[index];
        if (!isnan(point.y)) {
            draw_marker(canvas, curve, get_vertex(axes, point.x, point.y));
        }
    }
}

// The curves in descending order of their mean y. The caller frees the result.
static int *sort_curves_by_mean(const LineChart *chart) {
    AUTO_FREE double *means = NEW(double, chart->curve_count);
    for (int curve_index = 0; curve_index < chart->curve_count; curve_index++) {
        const Curve *curve = &chart->curves[curve_index];
        int value_count = 0;
        for (int index = 0; index < curve->point_count; index++) {
            if (!isnan(curve->points[index].y)) {
                value_count++;
                means[curve_index] += (curve->points[index].y - means[curve_index]) / value_count;
            }
        }
    }
    return argsort_descending(means, chart->curve_count);
}

// Draws gray curves at even intervals of `curve_order`, from its first to its last. Then draws the
// curves of `style` and of the baseline over them.
static void draw_small_plot(Canvas *canvas, const LineChart *chart, const int *curve_order,
                            int style, Axes axes) {
    int gray_count = MIN(chart->curve_count, MAX_GRAY_CURVE_COUNT);
    for (int index = 0; index < gray_count; index++) {
        int rank = index * (chart->curve_count - 1) / (gray_count - 1);
        draw_line(canvas, &chart->curves[curve_order[rank]], axes,
                  (Paint){.color = 0xd4d4d4, .line_width = 1});
    }
    for (int index = 0; index < chart->curve_count; index++) {
        Curve curve = chart->curves[index];
        if (curve.style < 0 || curve.style == style) {
            curve.style = MIN(curve.style, 0);
            draw_errors(canvas, chart, &curve, axes);
            draw_curve(canvas, &curve, axes);
        }
    }
}

static const Curve *find_baseline_curve(const LineChart *chart) {
    for (int index = 0; index < chart->curve_count; index++) {
        if (chart->curves[index].style < 0 && chart->curves[index].label) {
            return &chart->curves[index];
        }
    }
    return nullptr;
}

static Canvas draw_plot_grid(const LineChart *chart, ChartExtent extent) {
    constexpr int plot_width = 180;
    constexpr int plot_height = 130;
    constexpr int gap = 50;
    const Curve *baseline = find_baseline_curve(chart);
    int plot_count = baseline ? extent.label_count - 1 : extent.label_count;
    int column_count = plot_count > 12 ? 5 : 4;
    int column_width = MAX(plot_width + gap, extent.max_label_width * 6 / 5 + 16);
    Frame grid = {
        .left = LEFT_MARGIN,
        .top = TOP_MARGIN + 16,
        .width = column_count * column_width - gap,
        .height = CEIL_DIV(plot_count, column_count) * (plot_height + gap) - gap,
    };
    Canvas canvas = canvas_init(grid.left + grid.width + gap,
                                grid.top + grid.height + BOTTOM_MARGIN, chart->title);
    AUTO_FREE char *x_label = baseline
                                  ? string_format("%s; black: %s", chart->x_label, baseline->label)
                                  : string_copy(chart->x_label);
    draw_axis_labels(&canvas, x_label, chart->y_label, grid);
    AUTO_FREE int *curve_order = sort_curves_by_mean(chart);
    int plot_index = 0;
    for (int curve_index = 0; curve_index < chart->curve_count; curve_index++) {
        const Curve *curve = &chart->curves[curve_index];
        if (!curve->label || curve->style < 0) {
            continue;
        }
        Frame frame = {
            .left = grid.left + plot_index % column_count * column_width,
            .top = grid.top + plot_index / column_count * (plot_height + gap),
            .width = plot_width,
            .height = plot_height,
        };
        canvas_add_text(&canvas, (Vertex){.x = frame.left, .y = frame.top - 8},
                        (TextStyle){.is_bold = true}, curve->label);
        draw_small_plot(&canvas, chart, curve_order, curve->style,
                        draw_axes(&canvas, chart, extent, frame));
        plot_index++;
    }
    return canvas;
}

static void draw_legend_entry(Canvas *canvas, const Curve *curve, int left, int y) {
    canvas_add_line(canvas, (Vertex){.x = left + 18, .y = y}, (Vertex){.x = left + 52, .y = y},
                    get_line_paint(curve));
    draw_marker(canvas, curve, (Vertex){.x = left + 35, .y = y});
    canvas_add_text(canvas, (Vertex){.x = left + 58, .y = y + 4}, (TextStyle){}, curve->label);
}

// Within a category, each curve is shifted a little, so that error bars do not coincide.
static Axes shift_axes(const LineChart *chart, Axes axes, int curve_index) {
    constexpr double MAX_SHIFT = 4;
    if (chart->x_categories) {
        double category_width = axes.x.length / chart->x_category_count;
        double shift = fmin(MAX_SHIFT, category_width / (2 * chart->curve_count));
        axes.x.start += shift * (curve_index - (chart->curve_count - 1) / 2.0);
    }
    return axes;
}

static Canvas draw_single_plot(const LineChart *chart, ChartExtent extent) {
    int slanted_label_width = get_slanted_label_width(chart);
    int first_category_offset = PLOT_WIDTH / (2 * MAX(chart->x_category_count, 1));
    Frame frame = {
        .left = MAX(LEFT_MARGIN, slanted_label_width * 7 / 8 - first_category_offset + 4),
        .top = TOP_MARGIN,
        .width = PLOT_WIDTH,
        .height = MAX(PLOT_HEIGHT, LEGEND_LINE_HEIGHT * extent.label_count),
    };
    int legend_left = frame.left + frame.width;
    int height = frame.top + frame.height + BOTTOM_MARGIN + slanted_label_width / 2;
    Canvas canvas = canvas_init(legend_left + 66 + extent.max_label_width, height, chart->title);
    Axes axes = draw_axes(&canvas, chart, extent, frame);
    draw_axis_labels(&canvas, chart->x_label, chart->y_label, frame);
    for (int index = 0; index < chart->curve_count; index++) {
        draw_errors(&canvas, chart, &chart->curves[index], shift_axes(chart, axes, index));
    }
    int legend_y = frame.top + 8;
    for (int index = 0; index < chart->curve_count; index++) {
        const Curve *curve = &chart->curves[index];
        draw_curve(&canvas, curve, shift_axes(chart, axes, index));
        if (curve->label) {
            draw_legend_entry(&canvas, curve, legend_left, legend_y);
            legend_y += LEGEND_LINE_HEIGHT;
        }
    }
    return canvas;
}

Canvas line_chart_draw(const LineChart *chart) {
    ChartExtent extent = compute_extent(chart);
    // The colors and black distinguish at most COLOR_COUNT + 1 curves in one plot.
    if (extent.label_count > COLOR_COUNT + 1 && !chart->is_single_plot) {
        return draw_plot_grid(chart, extent);
    }
    return draw_single_plot(chart, extent);
}
