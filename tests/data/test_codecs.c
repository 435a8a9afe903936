// WebP, TIFF, HEIC and AVIF files, written by each format's library from known samples.
#include <avif/avif.h>
#include <libheif/heif.h>
#include <tiffio.h>
#include <webp/encode.h>

#include "data/codecs/decode.h"
#include "tests/support/images.h"

// The encoder that writes the HEIC fixtures leaks its parameters.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

[[gnu::visibility("default")]] const char *__lsan_default_suppressions(void) {
    return "leak:libx265";
}

[[gnu::visibility("default")]] const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
#endif

constexpr int HEIGHT = 20;
constexpr int WIDTH = 36;
constexpr int TILE_SIZE = 16;

static uint8_t get_pattern_sample(int y, int x, int channel) {
    return (uint8_t)(y * 11 + x * 5 + channel * 70);
}

static void fill_rgb_pattern(uint8_t *pixels, int row_bytes) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int index = 0; index < 3 * WIDTH; index++) {
            pixels[y * row_bytes + index] = get_pattern_sample(y, index / 3, index % 3);
        }
    }
}

static Image create_pattern_image() {
    uint8_t *pixels = ALLOCATE(uint8_t, (3 * HEIGHT * WIDTH));
    fill_rgb_pattern(pixels, 3 * WIDTH);
    return image_from_pixels(pixels, HEIGHT, WIDTH, 3);
}

static ByteView read_file(const char *path) {
    StringBuffer content;
    ASSERT_SUCCESS(file_read(path, SIZE_MAX, &content, &error));
    return (ByteView){.data = allocation_list_add(&scratch, content.data), .size = content.length};
}

static Image decode_bytes(ByteView file) {
    Image image;
    ASSERT_SUCCESS(image_decode(file, (DecodeOptions){}, &image, &error));
    allocation_list_add(&scratch, image.owned_pixels);
    return image;
}

static void expect_refusal(ByteView file, const char *cause) {
    assert_false(image_inspect(file, &(ImageInfo){}, &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
    EXPECT_CONTAINS(error.message, cause);
}

static void expect_equal_images(Image actual, Image expected) {
    assert_int_equal(actual.height, expected.height);
    assert_int_equal(actual.width, expected.width);
    for (int y = 0; y < expected.height; y++) {
        for (int index = 0; index < 3 * expected.width; index++) {
            assert_int_equal(image_get_sample(&actual, y, index / 3, index % 3),
                             image_get_sample(&expected, y, index / 3, index % 3));
        }
    }
}

typedef struct [[gnu::designated_init]] {
    int photometric;
    int channel_count;
    int bit_count;
    int extra_kind; // of the channel after the colors
    int sample_format;
    int orientation;
    bool is_planar;
    bool is_tiled;
    const char *mode; // of TIFFOpen
} TiffSpec;

static bool has_extra_channel(TiffSpec spec) {
    return spec.photometric != PHOTOMETRIC_SEPARATED && spec.channel_count % 2 == 0;
}

static void set_tiff_fields(TIFF *tiff, TiffSpec spec) {
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, spec.photometric);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, spec.channel_count);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, spec.bit_count);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, MAX(spec.sample_format, SAMPLEFORMAT_UINT));
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, MAX(spec.orientation, ORIENTATION_TOPLEFT));
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                 spec.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    if (has_extra_channel(spec)) {
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){(uint16_t)spec.extra_kind});
    }
    TIFFSetField(tiff, spec.is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, TILE_SIZE);
    if (spec.is_tiled) {
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, TILE_SIZE);
    }
}

// A 16-bit sample has the pattern in its high byte.
static void write_tiff_block(TIFF *tiff, TiffSpec spec, int top, int left, int plane) {
    int channel_count = spec.is_planar ? 1 : spec.channel_count;
    int row_length = (spec.is_tiled ? TILE_SIZE : WIDTH) * channel_count;
    int sample_count = row_length * (spec.is_tiled ? TILE_SIZE : MIN(TILE_SIZE, HEIGHT - top));
    int sample_bytes = spec.bit_count / 8;
    uint8_t *bytes = ALLOCATE(uint8_t, (sample_count * sample_bytes));
    for (int index = 0; index < sample_count; index++) {
        bytes[(index + 1) * sample_bytes - 1] =
            get_pattern_sample(top + index / row_length, left + index % row_length / channel_count,
                               plane + index % channel_count);
    }
    if (spec.is_tiled) {
        TIFFWriteTile(tiff, bytes, left, top, 0, (uint16_t)plane);
    } else {
        TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, (uint16_t)plane), bytes,
                              (tmsize_t)sample_count * sample_bytes);
    }
}

// Returns the open file image.tif, so that a case can add fields.
static TIFF *begin_tiff(TiffSpec spec) {
    TIFF *tiff = TIFFOpen("image.tif", spec.mode ? spec.mode : "w");
    set_tiff_fields(tiff, spec);
    assert_true(TIFFWriteCheck(tiff, spec.is_tiled, "test"));
    for (int plane = 0; plane < (spec.is_planar ? spec.channel_count : 1); plane++) {
        for (int top = 0; top < HEIGHT; top += TILE_SIZE) {
            for (int left = 0; left < WIDTH; left += spec.is_tiled ? TILE_SIZE : WIDTH) {
                write_tiff_block(tiff, spec, top, left, plane);
            }
        }
    }
    return tiff;
}

static ByteView encode_tiff(TiffSpec spec) {
    TIFFClose(begin_tiff(spec));
    return read_file("image.tif");
}

static constexpr TiffSpec RGB_TIFF = {
    .photometric = PHOTOMETRIC_RGB, .channel_count = 3, .bit_count = 8};

static int compute_displayed_sample(TiffSpec spec, int y, int x, int channel) {
    int color = get_pattern_sample(y, x, spec.photometric == PHOTOMETRIC_RGB ? channel : 0);
    if (spec.photometric == PHOTOMETRIC_MINISWHITE) {
        color = 255 - color;
    }
    if (!has_extra_channel(spec) || spec.extra_kind == EXTRASAMPLE_UNSPECIFIED) {
        return color;
    }
    int alpha = get_pattern_sample(y, x, spec.channel_count - 1);
    double weight = spec.extra_kind == EXTRASAMPLE_ASSOCALPHA ? 1 : alpha / 255.0;
    return (int)fmin(round(color * weight) + 255 - alpha, 255);
}

TEST(tiff_samples_do_not_depend_on_the_layout) {
    static const TiffSpec COLOR_MODELS[] = {
        {.photometric = PHOTOMETRIC_MINISBLACK, .channel_count = 1},
        {.photometric = PHOTOMETRIC_MINISWHITE, .channel_count = 1},
        {.photometric = PHOTOMETRIC_MINISBLACK,
         .channel_count = 2,
         .extra_kind = EXTRASAMPLE_UNASSALPHA},
        {.photometric = PHOTOMETRIC_RGB, .channel_count = 3},
        {.photometric = PHOTOMETRIC_RGB, .channel_count = 4, .extra_kind = EXTRASAMPLE_UNSPECIFIED},
        {.photometric = PHOTOMETRIC_RGB, .channel_count = 4, .extra_kind = EXTRASAMPLE_UNASSALPHA},
        {.photometric = PHOTOMETRIC_RGB, .channel_count = 4, .extra_kind = EXTRASAMPLE_ASSOCALPHA},
    };
    for (int model_index = 0; model_index < COUNT_OF(COLOR_MODELS); model_index++) {
        TiffSpec spec = COLOR_MODELS[model_index];
        uint8_t *expected = ALLOCATE(uint8_t, (3 * HEIGHT * WIDTH));
        for (int index = 0; index < 3 * HEIGHT * WIDTH; index++) {
            expected[index] = (uint8_t)compute_displayed_sample(spec, index / 3 / WIDTH,
                                                                index / 3 % WIDTH, index % 3);
        }
        for (int flags = 0; flags < 16; flags++) {
            spec.bit_count = flags & 1 ? 16 : 8;
            spec.is_planar = flags & 2;
            spec.is_tiled = flags & 4;
            spec.mode = flags & 8 ? "wb8" : "wl";
            expect_equal_images(decode_bytes(encode_tiff(spec)),
                                image_from_pixels(expected, HEIGHT, WIDTH, 3));
        }
    }
}

// libtiff converts CMYK itself, and may flip the rows while it does.
TEST(tiff_orientation_is_applied_once) {
    TiffSpec specs[] = {
        RGB_TIFF,
        {.photometric = PHOTOMETRIC_SEPARATED,
         .channel_count = 4,
         .bit_count = 8,
         .is_tiled = true},
    };
    for (int index = 0; index < COUNT_OF(specs); index++) {
        Image stored = decode_bytes(encode_tiff(specs[index]));
        for (int orientation = 2; orientation <= 8; orientation++) {
            specs[index].orientation = orientation;
            Image expected = stored;
            image_apply_orientation(&expected, orientation);
            expect_equal_images(decode_bytes(encode_tiff(specs[index])), expected);
        }
    }
}

TEST(twelve_bit_tiff_equals_the_png_of_its_samples) {
    uint16_t *samples = create_noise_samples(0, TILE_SIZE, 4095);
    write_gray_png("image.png", samples, TILE_SIZE, 16);
    TIFF *tiff = TIFFOpen("image.tif", "w");
    set_tiff_fields(tiff, (TiffSpec){.photometric = PHOTOMETRIC_MINISBLACK,
                                     .channel_count = 1,
                                     .bit_count = 16,
                                     .sample_format = SAMPLEFORMAT_INT});
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, TILE_SIZE);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, TILE_SIZE);
    TIFFWriteEncodedStrip(tiff, 0, samples, (tmsize_t)sizeof *samples * TILE_SIZE * TILE_SIZE);
    TIFFClose(tiff);
    ImageInfo tiff_info;
    ImageInfo png_info;
    ASSERT_SUCCESS(image_inspect(read_file("image.tif"), &tiff_info, &error));
    ASSERT_SUCCESS(image_inspect(read_file("image.png"), &png_info, &error));
    assert_int_equal(tiff_info.bit_depth, 12);
    assert_true(hash_equals(tiff_info.content_hash, png_info.content_hash));
    assert_int_equal(decode_bytes(read_file("image.tif")).pixels[0], 255);
}

TEST(tiff_without_a_defined_range_or_a_full_size_page_is_refused) {
    TiffSpec spec = RGB_TIFF;
    spec.sample_format = SAMPLEFORMAT_INT;
    expect_refusal(encode_tiff(spec), "negative samples");
    spec.sample_format = SAMPLEFORMAT_IEEEFP;
    spec.bit_count = 32;
    expect_refusal(encode_tiff(spec), "32-bit floating-point");
    TIFF *tiff = begin_tiff(RGB_TIFF);
    TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
    TIFFClose(tiff);
    expect_refusal(read_file("image.tif"), "camera raw");
}

static ByteView encode_webp() {
    uint8_t *bytes;
    size_t byte_count =
        WebPEncodeLosslessRGB(create_pattern_image().pixels, WIDTH, HEIGHT, 3 * WIDTH, &bytes);
    return (ByteView){.data = allocation_list_add(&scratch, bytes), .size = byte_count};
}

static ByteView encode_heic() {
    struct heif_image *image;
    heif_image_create(WIDTH, HEIGHT, heif_colorspace_RGB, heif_chroma_interleaved_RGB, &image);
    heif_image_add_plane(image, heif_channel_interleaved, WIDTH, HEIGHT, 8);
    int row_bytes;
    uint8_t *pixels = heif_image_get_plane(image, heif_channel_interleaved, &row_bytes);
    fill_rgb_pattern(pixels, row_bytes);
    struct heif_context *context = heif_context_alloc();
    struct heif_encoder *encoder;
    assert_int_equal(
        heif_context_get_encoder_for_format(context, heif_compression_HEVC, &encoder).code, 0);
    heif_encoder_set_lossy_quality(encoder, 90);
    assert_int_equal(heif_context_encode_image(context, image, encoder, nullptr, nullptr).code, 0);
    assert_int_equal(heif_context_write_to_file(context, "image.heic").code, 0);
    heif_encoder_release(encoder);
    heif_context_free(context);
    heif_image_release(image);
    return read_file("image.heic");
}

// Lossless. `crop` may be nullptr.
static ByteView encode_avif(int bit_depth, const avifCropRect *crop) {
    avifImage *image = avifImageCreate(WIDTH, HEIGHT, bit_depth, AVIF_PIXEL_FORMAT_YUV444);
    image->matrixCoefficients = AVIF_MATRIX_COEFFICIENTS_IDENTITY;
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, image);
    rgb.depth = 8;
    rgb.format = AVIF_RGB_FORMAT_RGB;
    rgb.pixels = create_pattern_image().owned_pixels;
    rgb.rowBytes = 3 * WIDTH;
    assert_int_equal(avifImageRGBToYUV(image, &rgb), AVIF_RESULT_OK);
    if (crop) {
        image->transformFlags = AVIF_TRANSFORM_CLAP | AVIF_TRANSFORM_IROT;
        image->irot.angle = 1;
        assert_true(avifCleanApertureBoxConvertCropRect(&image->clap, crop, WIDTH, HEIGHT,
                                                        image->yuvFormat, &(avifDiagnostics){}));
    }
    avifEncoder *encoder = avifEncoderCreate();
    encoder->speed = AVIF_SPEED_FASTEST;
    encoder->minQuantizer = AVIF_QUANTIZER_LOSSLESS;
    encoder->maxQuantizer = AVIF_QUANTIZER_LOSSLESS;
    avifRWData output = {};
    assert_int_equal(avifEncoderWrite(encoder, image, &output), AVIF_RESULT_OK);
    avifEncoderDestroy(encoder);
    avifImageDestroy(image);
    return (ByteView){.data = allocation_list_add(&scratch, output.data), .size = output.size};
}

TEST(lossless_formats_give_the_exact_samples) {
    expect_equal_images(decode_bytes(encode_webp()), create_pattern_image());
    expect_equal_images(decode_bytes(encode_avif(8, nullptr)), create_pattern_image());
    expect_equal_images(decode_bytes(encode_avif(10, nullptr)), create_pattern_image());
}

TEST(avif_is_cropped_and_then_rotated) {
    constexpr int QUARTER_TURN_COUNTERCLOCKWISE = 8;
    Image expected = create_pattern_image();
    expected.pixels += 2 * expected.row_stride + 4 * expected.column_stride;
    expected.height = 10;
    expected.width = 24;
    image_apply_orientation(&expected, QUARTER_TURN_COUNTERCLOCKWISE);
    avifCropRect crop = {.x = 4, .y = 2, .width = 24, .height = 10};
    expect_equal_images(decode_bytes(encode_avif(8, &crop)), expected);
}

TEST(truncated_files_are_refused) {
    ByteView files[] = {encode_webp(), encode_tiff(RGB_TIFF), encode_heic(),
                        encode_avif(8, nullptr)};
    for (int index = 0; index < COUNT_OF(files); index++) {
        assert_int_equal(decode_bytes(files[index]).width, WIDTH);
        for (size_t eighth_count = 1; eighth_count < 8; eighth_count++) {
            ByteView part = {.data = files[index].data,
                             .size = files[index].size * eighth_count / 8};
            EXPECT(!image_inspect(part, &(ImageInfo){}, &error), "file %d", index);
        }
    }
}

// Sets the size in the header of a HEIC or AVIF file to 20,000 x 20,000.
static ByteView enlarge_spatial_extents(ByteView file) {
    static constexpr uint8_t SIZES[] = {0, 0, 0x4e, 0x20, 0, 0, 0x4e, 0x20};
    const char *end = (const char *)file.data + file.size;
    for (char *box = memmem(file.data, file.size, "ispe", 4); box;
         box = memmem(box + 1, end - box - 1, "ispe", 4)) {
        memcpy(box + 8, SIZES, sizeof SIZES);
    }
    return file;
}

// The image data of these files is small, so only a check of the header gives these errors.
TEST(pixel_limit_applies_before_decoding) {
    expect_refusal(enlarge_spatial_extents(encode_heic()), "20000 x 20000 pixels is outside");
    expect_refusal(enlarge_spatial_extents(encode_avif(8, nullptr)), "too large [20000x20000]");
    TIFF *tiff = TIFFOpen("image.tif", "w");
    set_tiff_fields(tiff, RGB_TIFF);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 20'000);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, 20'000);
    TIFFWriteRawStrip(tiff, 0, (char[]){0}, 1);
    TIFFClose(tiff);
    expect_refusal(read_file("image.tif"), "20000 x 20000 pixels is outside");
}

RUN_CASES(CASE(tiff_samples_do_not_depend_on_the_layout), CASE(tiff_orientation_is_applied_once),
          CASE(twelve_bit_tiff_equals_the_png_of_its_samples),
          CASE(tiff_without_a_defined_range_or_a_full_size_page_is_refused),
          CASE(lossless_formats_give_the_exact_samples), CASE(avif_is_cropped_and_then_rotated),
          CASE(truncated_files_are_refused), CASE(pixel_limit_applies_before_decoding))
