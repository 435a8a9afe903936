#include "core/formats/markup.h"
#include "experiments/report/render.h"

static void append_paint(StringBuffer *svg, Paint paint) {
    if (paint.line_width > 0) {
        string_buffer_append_format(svg, " fill=\"none\" stroke=\"#%06x\" stroke-width=\"%g\"",
                                    paint.color, paint.line_width);
    } else {
        string_buffer_append_format(svg, " fill=\"#%06x\"", paint.color);
    }
    if (paint.dash_length > 0) {
        string_buffer_append_format(svg, " stroke-dasharray=\"%g %g\"", paint.dash_length,
                                    DASH_GAP_LENGTH);
    }
    if (paint.transparency > 0) {
        string_buffer_append_format(svg, " opacity=\"%g\"", 1 - paint.transparency);
    }
}

static void append_text(StringBuffer *svg, const Shape *shape) {
    static const char *const ANCHOR_NAMES[] = {
        [TEXT_ANCHOR_START] = "start",
        [TEXT_ANCHOR_MIDDLE] = "middle",
        [TEXT_ANCHOR_END] = "end",
    };
    TextStyle style = shape->text_style;
    Vertex position = shape->position;
    string_buffer_append_format(
        svg, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" font-size=\"%d\"", position.x,
        position.y, ANCHOR_NAMES[style.anchor], style.font_size);
    if (style.angle_degrees != 0) {
        string_buffer_append_format(svg, " transform=\"rotate(%g %.1f %.1f)\"",
                                    -style.angle_degrees, position.x, position.y);
    }
    string_buffer_append_string(svg, style.is_bold ? " font-weight=\"bold\">" : ">");
    markup_append_html(svg, shape->text);
    string_buffer_append_string(svg, "</text>\n");
}

static void append_shape(StringBuffer *svg, const Shape *shape) {
    if (shape->type == SHAPE_TEXT) {
        append_text(svg, shape);
        return;
    }
    if (shape->type == SHAPE_CIRCLE) {
        string_buffer_append_format(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\"",
                                    shape->position.x, shape->position.y, shape->radius);
    } else {
        string_buffer_append_string(svg, "<path d=\"");
        for (int index = 0; index < shape->vertex_count; index++) {
            string_buffer_append_format(svg, "%c%.1f %.1f", index == 0 ? 'M' : 'L',
                                        shape->vertices[index].x, shape->vertices[index].y);
        }
        string_buffer_append_string(svg, "\"");
    }
    append_paint(svg, shape->paint);
    string_buffer_append_string(svg, "/>\n");
}

void render_svg(const Canvas *canvas, StringBuffer *output) {
    int height = TITLE_HEIGHT + canvas->height;
    string_buffer_append_format(
        output,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
        "viewBox=\"0 %d %d %d\" font-family=\"Helvetica, Arial, sans-serif\" "
        "stroke-linejoin=\"round\" role=\"img\">\n"
        "<rect y=\"%d\" width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
        canvas->width, height, -TITLE_HEIGHT, canvas->width, height, -TITLE_HEIGHT);
    append_shape(output, &canvas->title);
    for (int index = 0; index < canvas->shape_count; index++) {
        append_shape(output, &canvas->shapes[index]);
    }
    string_buffer_append_string(output, "</svg>\n");
}
