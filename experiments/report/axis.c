#include "experiments/report/axis.h"

#include <math.h>

#include "core/base/string_buffer.h"

static constexpr int MAX_TICK_COUNT = 60;

// Okabe and Ito's palette, which stays distinct under every common color vision deficiency.
static constexpr uint32_t COLORS[COLOR_COUNT] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                                                 0xe69f00, 0x56b4e9, 0x7f7f7f};

uint32_t plot_get_color(int style) {
    return style < 0 ? 0 : COLORS[style % COLOR_COUNT];
}

int plot_get_max_label_width(const char *const *labels, int label_count) {
    int max_width = 0;
    for (int index = 0; index < label_count; index++) {
        int width = canvas_estimate_text_width(labels[index], (TextStyle){});
        max_width = MAX(max_width, width);
    }
    return max_width;
}

// A short axis has fewer ticks.
static bool is_short_axis(double length) {
    return fabs(length) < PLOT_HEIGHT;
}

// The smallest number of the form {1, 2, 5} x 10^k that is at least `step`.
static double round_up_tick_step(double step) {
    double decade = pow(10, floor(log10(step)));
    if (step > 5 * decade) {
        return 10 * decade;
    }
    if (step > 2 * decade) {
        return 5 * decade;
    }
    return step > decade ? 2 * decade : decade;
}

Axis axis_init_linear(double min, double max, double min_tick_step, double start, double length) {
    if (!(min <= max)) {
        min = 0;
        max = 1;
    }
    if (max - min < 1e-9) {
        min -= 1;
        max += 1;
    }
    int max_interval_count = is_short_axis(length) ? 4 : 6;
    double step = fmax(round_up_tick_step((max - min) / max_interval_count), min_tick_step);
    return (Axis){
        .min = floor(min / step + 1e-9) * step,
        .max = ceil(max / step - 1e-9) * step,
        .tick_step = step,
        .start = start,
        .length = length,
    };
}

Axis axis_init_logarithmic(double min, double max, double start, double length) {
    return (Axis){
        .min = log10(min) - 0.05,
        .max = log10(max) + 0.05,
        .tick_step = 1,
        .start = start,
        .length = length,
        .is_logarithmic = true,
    };
}

double axis_get_coordinate(Axis axis, double value) {
    double position = axis.is_logarithmic ? log10(value) : value;
    return axis.start + axis.length * (position - axis.min) / (axis.max - axis.min);
}

// Returns false for a tick that is not drawn.
static bool get_tick_value(Axis axis, int tick_index, double *value) {
    static constexpr int MANTISSAS[] = {1, 2, 5};
    if (axis.is_logarithmic) {
        int decade_index = tick_index / COUNT_OF(MANTISSAS);
        int mantissa = MANTISSAS[tick_index % COUNT_OF(MANTISSAS)];
        if (mantissa != 1 && is_short_axis(axis.length)) {
            return false;
        }
        *value = pow(10, floor(axis.min) + decade_index) * mantissa;
    } else {
        *value = axis.min + tick_index * axis.tick_step;
    }
    double fraction = (axis_get_coordinate(axis, *value) - axis.start) / axis.length;
    return !(fraction < -1e-6 || fraction > 1 + 1e-6);
}

void axis_draw_ticks(Canvas *canvas, Axis axis, AxisOrientation orientation, Axis cross_axis) {
    bool is_horizontal = orientation == AXIS_HORIZONTAL;
    for (int tick_index = 0; tick_index < MAX_TICK_COUNT; tick_index++) {
        double value;
        if (!get_tick_value(axis, tick_index, &value)) {
            continue;
        }
        double coordinate = axis_get_coordinate(axis, value);
        if (!axis.is_logarithmic && fabs(value) < axis.tick_step * 1e-6) {
            value = 0;
        }
        Paint paint = {.color = value == 0 ? 0x999999 : 0xe6e6e6, .line_width = 1};
        AUTO_FREE char *label = string_format("%g", value);
        double cross_end = cross_axis.start + cross_axis.length;
        if (is_horizontal) {
            canvas_add_line(canvas, (Vertex){.x = coordinate, .y = cross_axis.start},
                            (Vertex){.x = coordinate, .y = cross_end}, paint);
            canvas_add_text(canvas, (Vertex){.x = coordinate, .y = cross_axis.start + 17},
                            (TextStyle){.anchor = TEXT_ANCHOR_MIDDLE}, label);
        } else {
            canvas_add_line(canvas, (Vertex){.x = cross_axis.start, .y = coordinate},
                            (Vertex){.x = cross_end, .y = coordinate}, paint);
            canvas_add_text(canvas, (Vertex){.x = cross_axis.start - 6, .y = coordinate + 4},
                            (TextStyle){.anchor = TEXT_ANCHOR_END}, label);
        }
    }
}

void axis_draw_frame(Canvas *canvas, Axis x_axis, Axis y_axis) {
    Vertex vertices[] = {
        {.x = x_axis.start, .y = y_axis.start + y_axis.length},
        {.x = x_axis.start, .y = y_axis.start},
        {.x = x_axis.start + x_axis.length, .y = y_axis.start},
    };
    canvas_add_path(canvas, vertices, COUNT_OF(vertices),
                    (Paint){.color = 0x333333, .line_width = 1});
}
