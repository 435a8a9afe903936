#include <cairo-pdf.h>
#include <math.h>
#include <png.h>

#include "experiments/report/render.h"

// fontconfig substitutes the nearest installed font.
static constexpr char FONT_FAMILY[] = "Helvetica";
static constexpr double POINTS_PER_PIXEL = 0.75;
static constexpr double PNG_SCALE = 2;
// cairo rejects an image of more than 32,767 pixels a side, and PDF readers a page of more than
// 14,400 points.
static constexpr double MAX_SIDE_LENGTH = 14400;
static constexpr double MAX_PIXEL_COUNT = 16e6;

typedef cairo_surface_t CairoSurface;
DEFINE_CLEANUP(CairoSurface, cairo_surface_destroy)

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

// fontconfig keeps its configuration for the life of the process, and refers to it by offsets that
// LeakSanitizer does not recognize as pointers.
[[gnu::visibility("default")]] const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig";
}

[[gnu::visibility("default")]] const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
#endif

static void set_paint(cairo_t *cairo, Paint paint) {
    cairo_set_source_rgba(cairo, (paint.color >> 16 & 0xff) / 255.0,
                          (paint.color >> 8 & 0xff) / 255.0, (paint.color & 0xff) / 255.0,
                          1 - paint.transparency);
    cairo_set_line_width(cairo, paint.line_width);
    double dashes[] = {paint.dash_length, DASH_GAP_LENGTH};
    cairo_set_dash(cairo, dashes, paint.dash_length > 0 ? COUNT_OF(dashes) : 0, 0);
}

// Text that exceeds the width that the layout reserved is condensed to it.
static void draw_text(cairo_t *cairo, const Shape *shape) {
    static constexpr double ANCHOR_FRACTIONS[] = {
        [TEXT_ANCHOR_START] = 0,
        [TEXT_ANCHOR_MIDDLE] = 0.5,
        [TEXT_ANCHOR_END] = 1,
    };
    TextStyle style = shape->text_style;
    cairo_save(cairo);
    cairo_select_font_face(cairo, FONT_FAMILY, CAIRO_FONT_SLANT_NORMAL,
                           style.is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo, style.font_size);
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, shape->text, &extents);
    cairo_translate(cairo, shape->position.x, shape->position.y);
    cairo_rotate(cairo, -style.angle_degrees * M_PI / 180);
    double reserved_width = canvas_estimate_text_width(shape->text, style);
    if (extents.x_advance > reserved_width) {
        cairo_scale(cairo, reserved_width / extents.x_advance, 1);
    }
    cairo_move_to(cairo, -ANCHOR_FRACTIONS[style.anchor] * extents.x_advance, 0);
    cairo_show_text(cairo, shape->text);
    cairo_restore(cairo);
}

static void draw_shape(cairo_t *cairo, const Shape *shape) {
    set_paint(cairo, shape->paint);
    cairo_new_path(cairo);
    if (shape->type == SHAPE_TEXT) {
        draw_text(cairo, shape);
        return;
    }
    if (shape->type == SHAPE_CIRCLE) {
        cairo_arc(cairo, shape->position.x, shape->position.y, shape->radius, 0, 2 * M_PI);
    }
    for (int index = 0; index < shape->vertex_count; index++) {
        cairo_line_to(cairo, shape->vertices[index].x, shape->vertices[index].y);
    }
    if (shape->paint.line_width > 0) {
        cairo_stroke(cairo);
    } else {
        cairo_fill(cairo);
    }
}

// Without hinting, text has the same width at every scale.
static void disable_hinting(cairo_t *cairo) {
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
}

static bool check_status(cairo_status_t status, Error *error) {
    if (status != CAIRO_STATUS_SUCCESS) {
        return error_set_system(error, "cannot render a plot: %s", cairo_status_to_string(status));
    }
    return true;
}

static bool draw_canvas(CairoSurface *surface, const Canvas *canvas, double scale, bool has_title,
                        Error *error) {
    cairo_t *cairo = cairo_create(surface);
    disable_hinting(cairo);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    cairo_set_source_rgb(cairo, 1, 1, 1);
    cairo_paint(cairo);
    cairo_scale(cairo, scale, scale);
    if (has_title) {
        cairo_translate(cairo, 0, TITLE_HEIGHT);
        draw_shape(cairo, &canvas->title);
    }
    for (int index = 0; index < canvas->shape_count; index++) {
        draw_shape(cairo, &canvas->shapes[index]);
    }
    cairo_status_t status = cairo_status(cairo);
    cairo_destroy(cairo);
    return check_status(status, error);
}

static cairo_status_t append_bytes(void *output, const unsigned char *bytes, unsigned length) {
    string_buffer_append(output, (const char *)bytes, length);
    return CAIRO_STATUS_SUCCESS;
}

static double limit_scale(double scale, double width, double height) {
    return fmin(scale, MAX_SIDE_LENGTH / fmax(width, height));
}

bool render_pdf(const Canvas *canvas, StringBuffer *output, Error *error) {
    double scale = limit_scale(POINTS_PER_PIXEL, canvas->width, canvas->height);
    OWNED(CairoSurface) *surface = cairo_pdf_surface_create_for_stream(
        append_bytes, output, scale * canvas->width, scale * canvas->height);
    // The newest version that pdfTeX includes without a warning.
    cairo_pdf_surface_restrict_to_version(surface, CAIRO_PDF_VERSION_1_5);
    cairo_pdf_surface_set_metadata(surface, CAIRO_PDF_METADATA_TITLE, canvas->title.text);
    // Without a date, equal runs give equal files.
    cairo_pdf_surface_set_metadata(surface, CAIRO_PDF_METADATA_CREATE_DATE, "");
    if (!draw_canvas(surface, canvas, scale, false, error)) {
        return false;
    }
    cairo_surface_finish(surface);
    return check_status(cairo_surface_status(surface), error);
}

// cairo's own PNG writer has no setting for speed.
static bool encode_png(CairoSurface *surface, StringBuffer *output, Error *error) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    cairo_surface_flush(surface);
    png_image image = {
        .version = PNG_IMAGE_VERSION,
        .width = cairo_image_surface_get_width(surface),
        .height = cairo_image_surface_get_height(surface),
        .format = PNG_FORMAT_BGRA,
        .flags = PNG_IMAGE_FLAG_FAST,
    };
    png_alloc_size_t size_bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    AUTO_FREE char *bytes = NEW(char, size_bytes);
    if (!png_image_write_to_memory(&image, bytes, &size_bytes, false,
                                   cairo_image_surface_get_data(surface),
                                   cairo_image_surface_get_stride(surface), nullptr)) {
        return error_set_system(error, "cannot encode a plot as PNG: %s", image.message);
    }
    string_buffer_append(output, bytes, size_bytes);
    return true;
}

bool render_png(const Canvas *canvas, StringBuffer *output, Error *error) {
    double width = canvas->width;
    double height = TITLE_HEIGHT + canvas->height;
    double max_scale = fmin(PNG_SCALE, sqrt(MAX_PIXEL_COUNT / (width * height)));
    double scale = limit_scale(max_scale, width, height);
    OWNED(CairoSurface) *surface = cairo_image_surface_create(
        CAIRO_FORMAT_ARGB32, (int)ceil(scale * width), (int)ceil(scale * height));
    return draw_canvas(surface, canvas, scale, true, error) && encode_png(surface, output, error);
}
