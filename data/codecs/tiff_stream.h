// Opens a TIFF file in memory with libtiff, and captures the library's error messages.
#pragma once

#include <tiffio.h>

#include "core/os/file.h"

// libtiff holds its address, so it must not move while it is open.
typedef struct {
    TIFF *tiff;
    ByteView file;
    uint64_t offset;
    char message[256]; // of the latest error
} TiffStream;

// Call tiff_stream_close after a failure too.
[[nodiscard]] bool tiff_stream_open(TiffStream *stream, ByteView file, Error *error);
void tiff_stream_close(TiffStream *stream);

// Sets `error` to the cause of the libtiff call that has just failed, and returns false.
[[nodiscard]] bool tiff_stream_report_error(const TiffStream *stream, Error *error);
