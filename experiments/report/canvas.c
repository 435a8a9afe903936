#include "experiments/report/canvas.h"

#include <math.h>
#include <utf8proc.h>

#include "core/base/string_buffer.h"

static constexpr int MAX_CHARACTER_COUNT = 120;
static constexpr int MAX_UNDECIMATED_VERTEX_COUNT = 256;
static constexpr int TITLE_MARGIN = 12;
static constexpr double BOLD_WIDTH_FACTOR = 1.14;
static constexpr utf8proc_int32_t REPLACEMENT_CHARACTER = 0xfffd;

// Advances `cursor`. An unassigned code point is replaced too, because cairo and XML reject some.
static utf8proc_int32_t read_code_point(const char **cursor) {
    utf8proc_int32_t code_point;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*cursor, -1, &code_point);
    *cursor += MAX(length, 1);
    if (length < 0 || utf8proc_category(code_point) == UTF8PROC_CATEGORY_CN) {
        return REPLACEMENT_CHARACTER;
    }
    return code_point < ' ' ? ' ' : code_point;
}

static char *sanitize_text(const char *text) {
    StringBuffer sanitized = {};
    for (int count = 0; *text && count < MAX_CHARACTER_COUNT; count++) {
        utf8proc_uint8_t bytes[4];
        utf8proc_ssize_t length = utf8proc_encode_char(read_code_point(&text), bytes);
        string_buffer_append(&sanitized, (const char *)bytes, length);
    }
    string_buffer_append_string(&sanitized, *text ? "…" : "");
    return sanitized.data;
}

// In units of the font size, for DejaVu Sans, the widest of the usual sans-serif fonts.
static double estimate_character_width(utf8proc_int32_t code_point) {
    if (code_point > '~') {
        return utf8proc_charwidth(code_point) > 1 ? 1 : 0.75;
    }
    if (strchr(" !'(),./:;I[]fijlrt|-", code_point)) {
        return 0.37;
    }
    if (strchr("%@MWmw=+", code_point)) {
        return 0.95;
    }
    return utf8proc_isupper(code_point) ? 0.74 : 0.64;
}

static int get_font_size(TextStyle style) {
    return style.font_size > 0 ? style.font_size : FONT_SIZE;
}

int canvas_estimate_text_width(const char *text, TextStyle style) {
    AUTO_FREE char *sanitized = sanitize_text(text);
    const char *cursor = sanitized;
    double width = 0;
    while (*cursor) {
        width += estimate_character_width(read_code_point(&cursor));
    }
    return (int)ceil(width * get_font_size(style) * (style.is_bold ? BOLD_WIDTH_FACTOR : 1));
}

static Shape create_text_shape(Canvas *canvas, Vertex position, TextStyle style, const char *text) {
    style.font_size = get_font_size(style);
    return (Shape){
        .type = SHAPE_TEXT,
        .position = position,
        .text = allocation_list_add(&canvas->allocations, sanitize_text(text)),
        .text_style = style,
    };
}

Canvas canvas_init(int width, int height, const char *title) {
    TextStyle style = {.is_bold = true, .font_size = TITLE_FONT_SIZE};
    int title_width = 2 * TITLE_MARGIN + canvas_estimate_text_width(title, style);
    Canvas canvas = {.width = MAX(width, title_width), .height = height};
    canvas.title = create_text_shape(&canvas, (Vertex){.x = TITLE_MARGIN, .y = -8}, style, title);
    return canvas;
}

void canvas_deinit(Canvas *canvas) {
    free(canvas->shapes);
    allocation_list_deinit(&canvas->allocations);
    *canvas = (Canvas){};
}

static void add_shape(Canvas *canvas, Shape shape) {
    GROW_ARRAY(canvas->shapes, canvas->shape_count);
    canvas->shapes[canvas->shape_count++] = shape;
}

// Of consecutive vertices in one pixel column, keeps the highest and the lowest, in their order.
// The path's two ends are always kept. Returns the output's vertex count.
static int decimate_path(const Vertex *vertices, int vertex_count, Vertex *output) {
    int output_count = 0;
    output[output_count++] = vertices[0];
    int index = 1;
    while (index < vertex_count - 1) {
        double column = floor(vertices[index].x);
        int min_index = index;
        int max_index = index;
        for (index++; index < vertex_count - 1 && floor(vertices[index].x) == column; index++) {
            min_index = vertices[index].y < vertices[min_index].y ? index : min_index;
            max_index = vertices[index].y > vertices[max_index].y ? index : max_index;
        }
        output[output_count++] = vertices[MIN(min_index, max_index)];
        if (min_index != max_index) {
            output[output_count++] = vertices[MAX(min_index, max_index)];
        }
    }
    output[output_count++] = vertices[vertex_count - 1];
    return output_count;
}

void canvas_add_path(Canvas *canvas, const Vertex *vertices, int vertex_count, Paint paint) {
    if (vertex_count < 2) {
        return;
    }
    Vertex *copy = ALLOCATION_LIST_NEW(&canvas->allocations, Vertex, vertex_count);
    if (vertex_count > MAX_UNDECIMATED_VERTEX_COUNT) {
        vertex_count = decimate_path(vertices, vertex_count, copy);
    } else {
        memcpy(copy, vertices, vertex_count * sizeof *copy);
    }
    Shape path = {
        .type = SHAPE_PATH,
        .paint = paint,
        .vertices = copy,
        .vertex_count = vertex_count,
    };
    add_shape(canvas, path);
}

void canvas_add_line(Canvas *canvas, Vertex start, Vertex end, Paint paint) {
    Vertex vertices[] = {start, end};
    canvas_add_path(canvas, vertices, COUNT_OF(vertices), paint);
}

void canvas_add_rectangle(Canvas *canvas, Vertex top_left, Vertex bottom_right, Paint paint) {
    Vertex top_right = {.x = bottom_right.x, .y = top_left.y};
    Vertex bottom_left = {.x = top_left.x, .y = bottom_right.y};
    Vertex vertices[] = {top_left, top_right, bottom_right, bottom_left};
    canvas_add_path(canvas, vertices, COUNT_OF(vertices), paint);
}

void canvas_add_circle(Canvas *canvas, Vertex center, double radius, Paint paint) {
    add_shape(canvas,
              (Shape){.type = SHAPE_CIRCLE, .paint = paint, .position = center, .radius = radius});
}

void canvas_add_text(Canvas *canvas, Vertex position, TextStyle style, const char *text) {
    add_shape(canvas, create_text_shape(canvas, position, style, text));
}
