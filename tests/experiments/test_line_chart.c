// The size of a line chart, as the numbers of its points and of its curves grow.
#include "experiments/report/plot.h"
#include "tests/support/support.h"

typedef struct {
    int vertex_count;
    double min_y; // of the vertices of the curves
} ChartSummary;

// The curves are 0 but for one point, which is 1.
static ChartSummary summarize_chart(int curve_count, int point_count) {
    PlotPoint *points = ALLOCATE(PlotPoint, point_count);
    for (int index = 0; index < point_count; index++) {
        points[index] = (PlotPoint){.x = index, .y = index == point_count / 3, .error = NAN};
    }
    Curve *curves = ALLOCATE(Curve, curve_count);
    for (int index = 0; index < curve_count; index++) {
        curves[index] =
            (Curve){.label = "curve", .style = index, .points = points, .point_count = point_count};
    }
    LineChart chart = {
        .title = "", .x_label = "", .y_label = "", .curves = curves, .curve_count = curve_count};
    [[gnu::cleanup(canvas_deinit)]] Canvas canvas = line_chart_draw(&chart);
    ChartSummary summary = {.min_y = INFINITY};
    for (const Shape *shape = canvas.shapes; shape < canvas.shapes + canvas.shape_count; shape++) {
        summary.vertex_count += shape->vertex_count;
        for (int index = 0; shape->vertex_count > 4 && index < shape->vertex_count; index++) {
            summary.min_y = fmin(summary.min_y, shape->vertices[index].y);
        }
    }
    return summary;
}

TEST(long_curve_is_decimated_and_keeps_its_peak) {
    ChartSummary summary = summarize_chart(1, 100'000);
    assert_in_range(summary.vertex_count, 300, 1200);
    EXPECT_NEAR(summary.min_y, summarize_chart(1, 30).min_y, 1e-9);
}

TEST(plot_grid_is_linear_in_the_curve_count) {
    assert_int_equal(summarize_chart(40, 30).vertex_count,
                     4 * summarize_chart(10, 30).vertex_count);
}

RUN_CASES(CASE(long_curve_is_decimated_and_keeps_its_peak),
          CASE(plot_grid_is_linear_in_the_curve_count))
