// Renders a canvas as a file's content, which is appended to `output`.
#pragma once

#include "core/base/string_buffer.h"
#include "experiments/report/canvas.h"

// An <svg> element whose text is text, so that a browser can search it and supplies the fonts.
// cairo's own SVG has outlines, under ids that collide within one page.
void render_svg(const Canvas *canvas, StringBuffer *output);
// For a paper: 9-point text in an embedded font, and no title, which belongs in the caption.
[[nodiscard]] bool render_pdf(const Canvas *canvas, StringBuffer *output, Error *error);
// With two pixels for each unit of the canvas, or fewer if it is very large.
[[nodiscard]] bool render_png(const Canvas *canvas, StringBuffer *output, Error *error);
