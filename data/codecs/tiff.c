// Gray and RGB samples are read as stored. libtiff's RGBA interface, which reads the other color
// models, would discard the low byte of a 16-bit sample and the alpha of a gray one.
#include "data/codecs/tiff.h"

#include "core/base/memory.h"
#include "data/codecs/raster.h"
#include "data/codecs/tiff_stream.h"

// That of the largest image in 16-bit RGBA.
constexpr uint64_t MAX_BLOCK_BYTES = 8ULL * IMAGE_MAX_PIXEL_COUNT;

// A block is a strip or a tile. It holds all samples of its pixels, or one plane of them.
typedef struct {
    uint32_t height;
    uint32_t width;
    size_t channel_count;
    size_t byte_count;
} BlockLayout;

static uint16_t get_short_field(TIFF *tiff, uint32_t tag, uint16_t default_value) {
    TIFFGetField(tiff, tag, &default_value);
    return default_value;
}

static uint32_t get_long_field(TIFF *tiff, uint32_t tag, uint32_t default_value) {
    TIFFGetField(tiff, tag, &default_value);
    return default_value;
}

// Camera raw files are TIFF files whose first page is a thumbnail.
static bool select_full_size_page(TIFF *tiff, Error *error) {
    uint8_t *dng_version;
    bool has_page = !TIFFGetField(tiff, TIFFTAG_DNGVERSION, &dng_version);
    while (has_page && get_long_field(tiff, TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) {
        has_page = TIFFReadDirectory(tiff);
    }
    if (!has_page) {
        return error_set_invalid_input(
            error, "it is a camera raw file, or has only a thumbnail; convert it to JPEG or PNG");
    }
    return true;
}

static bool read_block_layout(TIFF *tiff, const Raster *raster, BlockLayout *block, Error *error) {
    uint32_t strip_height = get_long_field(tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX);
    bool is_planar = get_short_field(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    *block = (BlockLayout){
        .height = MIN(strip_height, (uint32_t)raster->height),
        .width = raster->width,
        .channel_count = is_planar ? 1 : get_short_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
    };
    if (TIFFIsTiled(tiff)) {
        block->height = get_long_field(tiff, TIFFTAG_TILELENGTH, 0);
        block->width = get_long_field(tiff, TIFFTAG_TILEWIDTH, 0);
    }
    if (!codec_check_size(block->height, block->width, error)) {
        return error_add_context(error, "its tiles");
    }
    block->byte_count = block->channel_count * raster->sample_bytes * block->height * block->width;
    if (block->byte_count > MAX_BLOCK_BYTES) {
        return error_set_invalid_input(error, "its strips or tiles are larger than 2 GB");
    }
    return true;
}

[[gnu::always_inline]] static inline void copy_strided(const uint8_t *input, size_t input_stride,
                                                       size_t element_count, size_t element_bytes,
                                                       uint8_t *output, size_t output_stride) {
    for (size_t index = 0; index < element_count; index++) {
        memcpy(output + index * output_stride, input + index * input_stride, element_bytes);
    }
}

// Copies the channels that the raster has, and skips further ones such as infrared bands.
static void copy_row(const uint8_t *input, BlockLayout block, size_t pixel_count,
                     const Raster *raster, uint8_t *output) {
    size_t sample_bytes = raster->sample_bytes;
    size_t input_stride = block.channel_count * sample_bytes;
    size_t output_stride = raster_get_channel_count(raster) * sample_bytes;
    if (input_stride == output_stride) {
        memcpy(output, input, pixel_count * output_stride);
        return;
    }
    for (size_t offset = 0; offset < MIN(input_stride, output_stride); offset += sample_bytes) {
        // Constant element sizes avoid a call for each sample.
        if (sample_bytes == 1) {
            copy_strided(input + offset, input_stride, pixel_count, 1, output + offset,
                         output_stride);
        } else {
            copy_strided(input + offset, input_stride, pixel_count, 2, output + offset,
                         output_stride);
        }
    }
}

// Reads the block whose first pixel is at (`top`, `left`). `buffer` has `block.byte_count` bytes.
static bool read_block(TIFF *tiff, BlockLayout block, uint32_t top, uint32_t left, uint16_t plane,
                       uint8_t *buffer, Raster *raster) {
    size_t row_count = MIN(block.height, raster->height - top);
    size_t column_count = MIN(block.width, raster->width - left);
    size_t block_row_bytes = block.byte_count / block.height;
    size_t row_bytes = raster_get_row_bytes(raster);
    size_t channel_count = raster_get_channel_count(raster);
    uint8_t *output = (uint8_t *)raster->samples + top * row_bytes +
                      (left * channel_count + plane) * raster->sample_bytes;
    bool needs_copy = block.channel_count != channel_count || block_row_bytes != row_bytes;
    uint8_t *destination = needs_copy ? buffer : output;
    tmsize_t byte_count = (tmsize_t)(row_count * block_row_bytes);
    tmsize_t decoded_bytes =
        TIFFIsTiled(tiff) ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane),
                                                destination, byte_count)
                          : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane),
                                                 destination, byte_count);
    if (decoded_bytes != byte_count) {
        return false;
    }
    for (size_t y = 0; needs_copy && y < row_count; y++) {
        copy_row(buffer + y * block_row_bytes, block, column_count, raster, output + y * row_bytes);
    }
    return true;
}

static bool read_blocks(const TiffStream *stream, Raster *raster, Error *error) {
    BlockLayout block;
    if (!read_block_layout(stream->tiff, raster, &block, error) ||
        !raster_allocate_samples(raster, error)) {
        return false;
    }
    AUTO_FREE uint8_t *buffer = memory_allocate_aligned(block.byte_count);
    size_t plane_count = block.channel_count == 1 ? raster_get_channel_count(raster) : 1;
    for (uint32_t top = 0; top < (uint32_t)raster->height; top += block.height) {
        for (uint32_t left = 0; left < (uint32_t)raster->width; left += block.width) {
            for (size_t plane = 0; plane < plane_count; plane++) {
                if (!read_block(stream->tiff, block, top, left, (uint16_t)plane, buffer, raster)) {
                    return tiff_stream_report_error(stream, error);
                }
            }
        }
    }
    return true;
}

static void invert_gray_samples(Raster *raster) {
    size_t pixel_bytes = raster_get_channel_count(raster) * raster->sample_bytes;
    size_t byte_count = raster_get_row_bytes(raster) * raster->height;
    uint8_t *bytes = raster->samples;
    for (size_t first = 0; first < (size_t)raster->sample_bytes; first++) {
        for (size_t offset = first; offset < byte_count; offset += pixel_bytes) {
            bytes[offset] = ~bytes[offset];
        }
    }
}

// Signed samples have no defined black, unless none of them is negative.
static bool check_not_negative(const Raster *raster, Error *error) {
    size_t byte_count = raster_get_row_bytes(raster) * raster->height;
    const int8_t *bytes = raster->samples;
    for (size_t end = raster->sample_bytes; end <= byte_count; end += raster->sample_bytes) {
        if (bytes[end - 1] < 0) {
            return error_set_invalid_input(
                error, "it has negative samples; convert it to unsigned samples of 8 or 16 bits");
        }
    }
    return true;
}

static bool read_stored_samples(const TiffStream *stream, Raster *raster, Error *error) {
    TIFF *tiff = stream->tiff;
    uint16_t extra_count = 0;
    const uint16_t *extra_kinds = nullptr;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extra_kinds);
    raster->has_alpha = extra_count > 0 && extra_kinds[0] != EXTRASAMPLE_UNSPECIFIED;
    raster->is_premultiplied = raster->has_alpha && extra_kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    if (get_short_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) < raster_get_channel_count(raster)) {
        return error_set_invalid_input(error, "it has too few samples a pixel for its color model");
    }
    if (!read_blocks(stream, raster, error)) {
        return false;
    }
    if (get_short_field(tiff, TIFFTAG_SAMPLEFORMAT, 0) == SAMPLEFORMAT_INT &&
        !check_not_negative(raster, error)) {
        return false;
    }
    if (get_short_field(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB) == PHOTOMETRIC_MINISWHITE) {
        invert_gray_samples(raster);
    }
    return true;
}

// For palettes, CMYK, YCbCr, L*a*b*, and fewer than 8 bits.
static bool read_converted_samples(const TiffStream *stream, int orientation, Raster *raster,
                                   Error *error) {
    raster->color_count = 3;
    raster->has_alpha = true;
    raster->is_premultiplied = true;
    raster->sample_bytes = 1;
    if (!read_block_layout(stream->tiff, raster, &(BlockLayout){}, error) ||
        !raster_allocate_samples(raster, error)) {
        return false;
    }
    // Requesting the file's own orientation gives the rows as stored; libtiff never transposes.
    if (!TIFFReadRGBAImageOriented(stream->tiff, raster->width, raster->height, raster->samples,
                                   orientation, 1)) {
        return tiff_stream_report_error(stream, error);
    }
    return true;
}

// Returns the number of color channels in the decompressed samples, or 0 if they need conversion.
static int select_color_count(TIFF *tiff) {
    switch (get_short_field(tiff, TIFFTAG_PHOTOMETRIC, UINT16_MAX)) {
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MINISWHITE:
        return 1;
    case PHOTOMETRIC_RGB:
        return 3;
    case PHOTOMETRIC_YCBCR:
        if (get_short_field(tiff, TIFFTAG_COMPRESSION, 0) != COMPRESSION_JPEG ||
            get_short_field(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE) {
            return 0;
        }
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        return 3;
    default:
        return 0;
    }
}

static bool read_samples(const TiffStream *stream, int orientation, Raster *raster, Error *error) {
    TIFF *tiff = stream->tiff;
    uint32_t height = get_long_field(tiff, TIFFTAG_IMAGELENGTH, 0);
    uint32_t width = get_long_field(tiff, TIFFTAG_IMAGEWIDTH, 0);
    if (!codec_check_size(height, width, error)) {
        return false;
    }
    int bit_count = get_short_field(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    bool is_float = get_short_field(tiff, TIFFTAG_SAMPLEFORMAT, 0) == SAMPLEFORMAT_IEEEFP;
    if (is_float || bit_count > FULL_BIT_DEPTH || !powerof2(bit_count)) {
        return error_set_invalid_input(
            error, "TIFF with %d-bit %s samples is not supported; convert it to 8 or 16 bits",
            bit_count, is_float ? "floating-point" : "integer");
    }
    *raster = (Raster){
        .height = (int)height,
        .width = (int)width,
        .color_count = select_color_count(tiff),
        .sample_bytes = bit_count / 8,
    };
    if (raster->color_count > 0 && raster->sample_bytes > 0) {
        return read_stored_samples(stream, raster, error);
    }
    return read_converted_samples(stream, orientation, raster, error);
}

static bool decode_tiff(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                        Error *error) {
    [[gnu::cleanup(tiff_stream_close)]] TiffStream stream = {};
    if (!tiff_stream_open(&stream, file, error) || !select_full_size_page(stream.tiff, error)) {
        return false;
    }
    // libtiff ignores a value outside 1 to 8.
    int orientation = get_short_field(stream.tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    [[gnu::cleanup(raster_deinit)]] Raster raster = {};
    if (!read_samples(&stream, orientation, &raster, error)) {
        return false;
    }
    *image = raster_convert_to_image(&raster, options, info);
    image_apply_orientation(image, orientation);
    return true;
}

static bool matches_tiff_signature(const char *signature) {
    static const char *const MAGIC_NUMBERS[] = {"II*\0", "MM\0*", "II+\0", "MM\0+"};
    bool is_canon_raw = memcmp(signature + 8, "CR\2", 4) == 0;
    for (int index = 0; index < COUNT_OF(MAGIC_NUMBERS); index++) {
        if (memcmp(signature, MAGIC_NUMBERS[index], 4) == 0) {
            return !is_canon_raw;
        }
    }
    return false;
}

const ImageCodec TIFF_CODEC = {
    .matches_signature = matches_tiff_signature,
    .decode = decode_tiff,
};
