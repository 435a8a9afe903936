#include "data/codecs/stb.h"

#include <stb_image.h>

#include "core/base/memory.h"
#include "data/codecs/raster.h"

// stb_image reads zeros past the end of its input, so it reads through callbacks that detect that.
typedef struct {
    ByteView file;
    size_t offset;
    bool is_truncated;
} InputStream;

static int read_stream(void *context, char *output, int requested_bytes) {
    // stb_image refills its own buffer with reads of this size, which may pass the end.
    constexpr int READ_AHEAD_BYTES = 128;
    InputStream *stream = context;
    size_t byte_count = MIN((size_t)requested_bytes, stream->file.size - stream->offset);
    memcpy(output, (const char *)stream->file.data + stream->offset, byte_count);
    stream->offset += byte_count;
    bool is_short_read = byte_count < (size_t)requested_bytes;
    if (byte_count == 0 || (is_short_read && requested_bytes != READ_AHEAD_BYTES)) {
        stream->is_truncated = true;
    }
    return (int)byte_count;
}

static void skip_stream_bytes(void *context, int byte_count) {
    InputStream *stream = context;
    stream->offset += MIN((size_t)MAX(byte_count, 0), stream->file.size - stream->offset);
}

static int is_stream_at_end(void *context) {
    const InputStream *stream = context;
    return stream->offset == stream->file.size;
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

// Reads the next number of a PNM header, saturated at 255, and advances `*offset` past it.
static int read_pnm_number(ByteView file, size_t *offset) {
    const char *text = file.data;
    bool is_in_comment = false;
    while (*offset < file.size && (is_in_comment || !is_digit(text[*offset]))) {
        char character = text[*offset];
        is_in_comment =
            character == '#' || (is_in_comment && character != '\n' && character != '\r');
        *offset += 1;
    }
    int number = 0;
    while (*offset < file.size && is_digit(text[*offset])) {
        number = MIN(10 * number + text[*offset] - '0', 255);
        *offset += 1;
    }
    return number;
}

// stb_image ignores maxval, which follows the magic number, the width and the height.
static void apply_pnm_max_value(ByteView file, uint8_t *rgba, size_t pixel_count) {
    size_t offset = 2;
    read_pnm_number(file, &offset);
    read_pnm_number(file, &offset);
    int max_value = read_pnm_number(file, &offset);
    if (max_value == 0 || max_value == 255) {
        return;
    }
    for (size_t i = 0; i < pixel_count; i++) {
        for (size_t channel = 0; channel < 3; channel++) {
            int value = (rgba[4 * i + channel] * 255 + max_value / 2) / max_value;
            rgba[4 * i + channel] = (uint8_t)MIN(value, 255);
        }
    }
}

static bool is_pnm_signature(const char *signature) {
    return signature[0] == 'P' && (signature[1] == '5' || signature[1] == '6') &&
           strchr(" \r\n", signature[2]);
}

static bool matches_stb_signature(const char *signature) {
    bool is_gif = memcmp(signature, "GIF8", 4) == 0;
    // The NUL tells a BMP header from text that starts with "BM".
    bool is_bmp = memcmp(signature, "BM", 2) == 0 && memchr(signature, 0, CODEC_SIGNATURE_BYTES);
    return is_gif || is_bmp || is_pnm_signature(signature);
}

static bool check_header(ByteView file, Error *error) {
    int width;
    int height;
    int channel_count;
    if (!stbi_info_from_memory(file.data, (int)file.size, &width, &height, &channel_count)) {
        return error_set_invalid_input(error,
                                       "its header is damaged, or of a kind that is not supported");
    }
    if (stbi_is_16_bit_from_memory(file.data, (int)file.size)) {
        return error_set_invalid_input(error, "16-bit PNM is not supported; convert it to PNG");
    }
    // A top-down BMP has a negative height.
    return codec_check_size(llabs(height), width, error);
}

static bool decode_with_stb(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                            Error *error) {
    if (!check_header(file, error)) {
        return false;
    }
    stbi_io_callbacks callbacks = {
        .read = read_stream,
        .skip = skip_stream_bytes,
        .eof = is_stream_at_end,
    };
    InputStream stream = {.file = file};
    int width;
    int height;
    int stored_channel_count;
    AUTO_FREE uint8_t *pixels = stbi_load_from_callbacks(&callbacks, &stream, &width, &height,
                                                         &stored_channel_count, STBI_rgb_alpha);
    if (!pixels || stream.is_truncated) {
        return error_set_invalid_input(
            error, "it is truncated or damaged, or of a kind that is not supported");
    }
    size_t pixel_count = (size_t)width * height;
    if (is_pnm_signature(file.data)) {
        apply_pnm_max_value(file, pixels, pixel_count);
    }
    Raster raster = {
        .samples = TAKE(pixels),
        .height = height,
        .width = width,
        .color_count = 3,
        .has_alpha = true,
        .sample_bytes = 1,
    };
    *image = raster_convert_to_image(&raster, options, info);
    return true;
}

const ImageCodec STB_CODEC = {
    .matches_signature = matches_stb_signature,
    .decode = decode_with_stb,
};
