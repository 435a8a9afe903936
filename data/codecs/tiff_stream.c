#include "data/codecs/tiff_stream.h"

#include <stdio.h>

#include "core/base/memory.h"

static tmsize_t read_bytes(thandle_t handle, void *output, tmsize_t requested_bytes) {
    TiffStream *stream = handle;
    size_t offset = MIN(stream->offset, stream->file.size);
    size_t byte_count = MIN((size_t)requested_bytes, stream->file.size - offset);
    memcpy(output, (const char *)stream->file.data + offset, byte_count);
    stream->offset += byte_count;
    return (tmsize_t)byte_count;
}

static tmsize_t refuse_write(thandle_t, void *, tmsize_t) {
    return -1;
}

static toff_t seek_offset(thandle_t handle, toff_t offset, int origin) {
    TiffStream *stream = handle;
    if (origin == SEEK_CUR) {
        offset += stream->offset;
    } else if (origin == SEEK_END) {
        offset += stream->file.size;
    }
    stream->offset = offset;
    return offset;
}

static int ignore_close(thandle_t) {
    return 0;
}

static toff_t get_file_size(thandle_t handle) {
    return ((const TiffStream *)handle)->file.size;
}

// Lets libtiff decompress from the file's bytes without a copy.
static int map_file(thandle_t handle, void **data, toff_t *size) {
    const TiffStream *stream = handle;
    *data = (void *)stream->file.data;
    *size = stream->file.size;
    return 1;
}

// A result of 1 keeps a message from the process-wide handler, which prints it.
[[gnu::format(printf, 4, 0)]] static int record_error(TIFF *, void *context, const char *,
                                                      const char *format, va_list arguments) {
    TiffStream *stream = context;
    vsnprintf(stream->message, sizeof stream->message, format, arguments);
    return 1;
}

static int ignore_warning(TIFF *, void *, const char *, const char *, va_list) {
    return 1;
}

bool tiff_stream_open(TiffStream *stream, ByteView file, Error *error) {
    *stream = (TiffStream){.file = file};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) {
        memory_report_exhaustion(0);
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options, record_error, stream);
    TIFFOpenOptionsSetWarningHandlerExtR(options, ignore_warning, nullptr);
    stream->tiff = TIFFClientOpenExt("TIFF", "r", stream, read_bytes, refuse_write, seek_offset,
                                     ignore_close, get_file_size, map_file, nullptr, options);
    TIFFOpenOptionsFree(options);
    return stream->tiff || tiff_stream_report_error(stream, error);
}

void tiff_stream_close(TiffStream *stream) {
    if (stream->tiff) {
        TIFFClose(stream->tiff);
    }
}

bool tiff_stream_report_error(const TiffStream *stream, Error *error) {
    return error_set_invalid_input(
        error, "it is truncated or damaged, or of a kind that is not supported%s%s",
        *stream->message ? ": " : "", stream->message);
}
