#include <math.h>

#include "experiments/report/axis.h"
#include "experiments/report/plot.h"

static constexpr int ROW_HEIGHT = 24;

static double compute_max_total(const BarChart *chart) {
    double max_total = 0;
    for (int bar = 0; bar < chart->bar_count; bar++) {
        double total = 0;
        for (int part = 0; part < chart->part_count; part++) {
            total += chart->values[bar * chart->part_count + part];
        }
        max_total = fmax(max_total, total);
    }
    return max_total;
}

// The second cycle through the colors is translucent.
static Paint get_part_paint(int part) {
    return (Paint){
        .color = plot_get_color(part),
        .transparency = part / COLOR_COUNT % 2 ? 0.55 : 0,
    };
}

static void draw_bar(Canvas *canvas, const BarChart *chart, int bar, Axis x_axis) {
    constexpr double GAP_WIDTH = 1;
    int top = TOP_MARGIN + ROW_HEIGHT * bar;
    canvas_add_text(canvas, (Vertex){.x = x_axis.start - 8, .y = top + 16},
                    (TextStyle){.anchor = TEXT_ANCHOR_END}, chart->bar_labels[bar]);
    double total = 0;
    for (int part = 0; part < chart->part_count; part++) {
        double left = axis_get_coordinate(x_axis, total);
        total += chart->values[bar * chart->part_count + part];
        double right = axis_get_coordinate(x_axis, total);
        if (right - left > 2 * GAP_WIDTH) {
            right -= GAP_WIDTH;
        }
        canvas_add_rectangle(canvas, (Vertex){.x = left, .y = top + 3},
                             (Vertex){.x = right, .y = top + ROW_HEIGHT - 3}, get_part_paint(part));
    }
}

static void draw_legend(Canvas *canvas, const BarChart *chart, int left) {
    for (int part = 0; part < chart->part_count; part++) {
        int top = TOP_MARGIN + LEGEND_LINE_HEIGHT * part;
        canvas_add_rectangle(canvas, (Vertex){.x = left + 20, .y = top + 2},
                             (Vertex){.x = left + 32, .y = top + 14}, get_part_paint(part));
        canvas_add_text(canvas, (Vertex){.x = left + 38, .y = top + 12}, (TextStyle){},
                        chart->part_labels[part]);
    }
}

Canvas bar_chart_draw(const BarChart *chart) {
    int left = 20 + plot_get_max_label_width(chart->bar_labels, chart->bar_count);
    int plot_height = ROW_HEIGHT * chart->bar_count;
    int legend_width = 48 + plot_get_max_label_width(chart->part_labels, chart->part_count);
    int legend_height = LEGEND_LINE_HEIGHT * chart->part_count + 10;
    Canvas canvas =
        canvas_init(left + PLOT_WIDTH + legend_width,
                    TOP_MARGIN + MAX(plot_height + BOTTOM_MARGIN, legend_height), chart->title);

    Axis x_axis = axis_init_linear(0, fmax(compute_max_total(chart), 1e-3), 0, left, PLOT_WIDTH);
    Axis y_axis = {.start = TOP_MARGIN + plot_height, .length = -plot_height};
    axis_draw_ticks(&canvas, x_axis, AXIS_HORIZONTAL, y_axis);
    canvas_add_text(&canvas, (Vertex){.x = left + PLOT_WIDTH / 2.0, .y = y_axis.start + 40},
                    (TextStyle){.anchor = TEXT_ANCHOR_MIDDLE}, chart->x_label);
    for (int bar = 0; bar < chart->bar_count; bar++) {
        draw_bar(&canvas, chart, bar, x_axis);
    }
    axis_draw_frame(&canvas, x_axis, y_axis);
    draw_legend(&canvas, chart, left + PLOT_WIDTH);
    return canvas;
}
