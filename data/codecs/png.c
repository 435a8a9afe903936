#include "data/codecs/png.h"

#include <png.h>

#include "core/base/memory.h"
#include "data/codecs/raster.h"

// It lies outside the function that calls setjmp, so that longjmp leaves its values defined.
typedef struct {
    png_structp png;
    png_infop png_info;
    ByteView unread_bytes;
    Raster raster;
    DecodeOptions options;
    ImageInfo *image_info;
    Error *error;
} PngDecoder;

static void handle_error(png_structp png, png_const_charp message) {
    const PngDecoder *decoder = png_get_error_ptr(png);
    error_set(decoder->error, ERROR_INVALID_INPUT, "%s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp, png_const_charp) {
}

static void read_bytes(png_structp png, png_bytep output, size_t byte_count) {
    PngDecoder *decoder = png_get_io_ptr(png);
    ByteView *input = &decoder->unread_bytes;
    if (byte_count > input->size) {
        png_error(png, "it is truncated");
    }
    memcpy(output, input->data, byte_count);
    input->data = (const char *)input->data + byte_count;
    input->size -= byte_count;
}

static int read_orientation(const PngDecoder *decoder) {
    png_uint_32 exif_bytes;
    png_bytep exif;
    if (!png_get_eXIf_1(decoder->png, decoder->png_info, &exif_bytes, &exif)) {
        return 1;
    }
    return codec_read_exif_orientation((ByteView){.data = exif, .size = exif_bytes});
}

static bool read_samples(PngDecoder *decoder) {
    png_structp png = decoder->png;
    png_set_expand(png);
    png_set_swap(png);
    int pass_count = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->png_info);
    int color_type = png_get_color_type(png, decoder->png_info);
    Raster *raster = &decoder->raster;
    *raster = (Raster){
        .height = (int)png_get_image_height(png, decoder->png_info),
        .width = (int)png_get_image_width(png, decoder->png_info),
        .color_count = color_type & PNG_COLOR_MASK_COLOR ? 3 : 1,
        .has_alpha = color_type & PNG_COLOR_MASK_ALPHA,
        .sample_bytes = png_get_bit_depth(png, decoder->png_info) / 8,
    };
    if (!raster_allocate_samples(raster, decoder->error)) {
        return false;
    }
    size_t row_bytes = raster_get_row_bytes(raster);
    for (int pass = 0; pass < pass_count; pass++) {
        for (int y = 0; y < raster->height; y++) {
            png_read_row(png, (png_bytep)raster->samples + y * row_bytes, nullptr);
        }
    }
    return true;
}

static bool run_decoder(PngDecoder *decoder, Image *image) {
    if (setjmp(png_jmpbuf(decoder->png))) {
        return false;
    }
    png_set_read_fn(decoder->png, decoder, read_bytes);
    png_read_info(decoder->png, decoder->png_info);
    if (!read_samples(decoder)) {
        return false;
    }
    *image = raster_convert_to_image(&decoder->raster, decoder->options, decoder->image_info);
    image_apply_orientation(image, read_orientation(decoder));
    return true;
}

static void decoder_deinit(PngDecoder *decoder) {
    png_destroy_read_struct(&decoder->png, &decoder->png_info, nullptr);
    raster_deinit(&decoder->raster);
}

static bool decode_png(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                       Error *error) {
    [[gnu::cleanup(decoder_deinit)]] PngDecoder decoder = {
        .unread_bytes = file,
        .options = options,
        .image_info = info,
        .error = error,
    };
    decoder.png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoder, handle_error, ignore_warning);
    decoder.png_info = png_create_info_struct(decoder.png);
    if (!decoder.png_info) {
        memory_report_exhaustion(0);
    }
    return run_decoder(&decoder, image);
}

static bool matches_png_signature(const char *signature) {
    return memcmp(signature, "\x89PNG", 4) == 0;
}

const ImageCodec PNG_CODEC = {
    .matches_signature = matches_png_signature,
    .decode = decode_png,
};
