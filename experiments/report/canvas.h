// A drawing as a list of shapes, from which every file format is rendered. Lengths are in CSS
// pixels, and y points down.
#pragma once

#include <stdint.h>

#include "core/base/memory.h"

constexpr int FONT_SIZE = 12;
constexpr int TITLE_FONT_SIZE = 14;
// The title lies above y = 0, where a format can omit it.
constexpr int TITLE_HEIGHT = 28;

typedef struct {
    double x;
    double y;
} Vertex;

typedef struct [[gnu::designated_init]] {
    uint32_t color;      // 0xRRGGBB
    double transparency; // 0 is opaque
    double line_width;   // 0 fills the shape
    double dash_length;  // 0 for a solid line
} Paint;

constexpr double DASH_GAP_LENGTH = 3;

typedef enum {
    TEXT_ANCHOR_START,
    TEXT_ANCHOR_MIDDLE,
    TEXT_ANCHOR_END,
} TextAnchor;

typedef struct [[gnu::designated_init]] {
    TextAnchor anchor;
    double angle_degrees; // counterclockwise
    bool is_bold;
    int font_size; // 0 for FONT_SIZE
} TextStyle;

typedef enum {
    SHAPE_PATH,
    SHAPE_CIRCLE,
    SHAPE_TEXT,
} ShapeType;

typedef struct {
    ShapeType type;
    Paint paint;
    const Vertex *vertices; // of a path
    int vertex_count;
    Vertex position; // a circle's center, or a text's anchor on its baseline
    double radius;
    const char *text; // valid UTF-8
    TextStyle text_style;
} Shape;

typedef struct {
    int width;
    int height; // without the title
    Shape title;
    Shape *shapes;
    int shape_count;
    AllocationList allocations;
} Canvas;

// The canvas is widened to fit `title`. All functions copy their arguments.
Canvas canvas_init(int width, int height, const char *title);
void canvas_deinit(Canvas *canvas);

// A long path is reduced to two vertices each time it crosses a pixel column.
void canvas_add_path(Canvas *canvas, const Vertex *vertices, int vertex_count, Paint paint);
void canvas_add_line(Canvas *canvas, Vertex start, Vertex end, Paint paint);
void canvas_add_rectangle(Canvas *canvas, Vertex top_left, Vertex bottom_right, Paint paint);
void canvas_add_circle(Canvas *canvas, Vertex center, double radius, Paint paint);
// Bytes that are not UTF-8 are replaced, and text of more than 120 characters is truncated.
void canvas_add_text(Canvas *canvas, Vertex position, TextStyle style, const char *text);

// The width that a layout reserves for `text`. It depends on no font, so that equal runs give equal
// SVG files on all machines.
int canvas_estimate_text_width(const char *text, TextStyle style);
