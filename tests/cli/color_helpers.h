// A directory of red, green and blue images, whose classes follow from their names.
#pragma once

#include "tests/support/dataset_fixtures.h"
#include "tests/support/program.h"

#define PIXELS " --set embedding=pixels "
#define RUN_FOR_JSON(format, ...)                                                                  \
    track_json(json_parse_trusted(                                                                 \
        RUN_EXPECT_SUCCESS(format " --json" __VA_OPT__(, ) __VA_ARGS__).output))

constexpr int COLOR_COUNT = 3;

// With an `offset` of 1 or 2, a wrong class.
static inline const char *get_color_name(const char *file_name, int offset) {
    static const char *const names[COLOR_COUNT] = {"red", "green", "blue"};
    return names[(strtol(file_name, nullptr, 10) + offset) % COLOR_COUNT];
}

// photos/0.jpg, photos/1.jpg and so on.
static inline void write_color_photos(int image_count) {
    for (int i = 0; i < image_count; i++) {
        write_color_jpeg(FORMAT("photos/%d.jpg", i), i % COLOR_COUNT, i);
    }
}

// Formats each file name and its class, in that order, with `row_format`.
static inline const char *format_rows(const Json *file_names, const char *row_format, int offset) {
    const char *rows = "";
    JSON_EACH (item, file_names) {
        const char *name = json_as_string(item);
        rows = FORMAT("%s%s", rows, FORMAT(row_format, name, get_color_name(name, offset)));
    }
    return rows;
}
