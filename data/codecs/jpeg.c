#include "data/codecs/jpeg.h"

#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

#include "core/base/memory.h"

// It lies outside the function that calls setjmp, so that longjmp leaves its values defined.
typedef struct {
    struct jpeg_error_mgr error_manager; // first, so that its address is the decoder's
    jmp_buf error_target;
    struct jpeg_decompress_struct jpeg;
    uint8_t *pixels;
} JpegDecoder;

static void handle_decoder_error(j_common_ptr jpeg) {
    longjmp(((JpegDecoder *)jpeg->err)->error_target, 1);
}

// libjpeg only warns of missing or undecodable data, and fills that region with gray.
static void handle_decoder_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool is_warning = level < 0;
    if (is_warning && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                       code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC)) {
        handle_decoder_error(jpeg);
    }
}

// Inlined beside setjmp, its variables would trigger -Wclobbered.
[[gnu::noinline]] static int read_orientation(const struct jpeg_decompress_struct *jpeg) {
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
        ByteView block = {.data = marker->data, .size = marker->data_length};
        if (codec_has_exif_header(block)) {
            return codec_read_exif_orientation(block);
        }
    }
    return 1;
}

// CMYK in a JPEG is stored inverted, as Adobe's programs write it.
static void convert_cmyk_to_rgb(uint8_t *pixels, size_t pixel_count) {
    for (size_t i = 0; i < pixel_count; i++) {
        unsigned inverted_black = pixels[4 * i + 3];
        for (size_t channel = 0; channel < 3; channel++) {
            pixels[3 * i + channel] =
                (uint8_t)((pixels[4 * i + channel] * inverted_black + 127) / 255);
        }
    }
}

static void select_output_scale(struct jpeg_decompress_struct *jpeg, int min_image_size) {
    constexpr unsigned MAX_SCALE_DENOMINATOR = 8;
    unsigned short_side = MIN(jpeg->image_height, jpeg->image_width);
    while (min_image_size > 0 && jpeg->scale_denom < MAX_SCALE_DENOMINATOR &&
           short_side / (2 * jpeg->scale_denom) >= (unsigned)min_image_size) {
        jpeg->scale_denom *= 2;
    }
}

static void read_pixels(JpegDecoder *decoder) {
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    bool is_cmyk = jpeg->num_components == 4;
    jpeg->out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(jpeg);
    size_t row_bytes = (size_t)jpeg->output_width * jpeg->output_components;
    decoder->pixels = memory_resize(nullptr, jpeg->output_height, row_bytes);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = decoder->pixels + jpeg->output_scanline * row_bytes;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (is_cmyk) {
        convert_cmyk_to_rgb(decoder->pixels, (size_t)jpeg->output_height * jpeg->output_width);
    }
}

static bool run_decoder(JpegDecoder *decoder, ByteView file, int min_image_size, Image *image,
                        ImageInfo *info, Error *error) {
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    if (setjmp(decoder->error_target)) {
        char message[JMSG_LENGTH_MAX];
        decoder->error_manager.format_message((j_common_ptr)jpeg, message);
        return error_set_invalid_input(error, "%s", message);
    }
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, file.data, file.size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    if (!codec_check_size(jpeg->image_height, jpeg->image_width, error)) {
        return false;
    }
    if (info) {
        // Pixels at a reduced scale omit detail, which the scans after the header contain.
        info->content_hash =
            hash_bytes((Hash){}, jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer);
        info->height = (int)jpeg->image_height;
        info->width = (int)jpeg->image_width;
    }
    select_output_scale(jpeg, min_image_size);
    read_pixels(decoder);
    *image = image_from_pixels(TAKE(decoder->pixels), (int)jpeg->output_height,
                               (int)jpeg->output_width, 3);
    image_apply_orientation(image, read_orientation(jpeg));
    return true;
}

static void decoder_deinit(JpegDecoder *decoder) {
    jpeg_destroy_decompress(&decoder->jpeg);
    free(decoder->pixels);
}

static bool decode_jpeg(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                        Error *error) {
    [[gnu::cleanup(decoder_deinit)]] JpegDecoder decoder = {};
    decoder.jpeg.err = jpeg_std_error(&decoder.error_manager);
    decoder.error_manager.error_exit = handle_decoder_error;
    decoder.error_manager.emit_message = handle_decoder_message;
    return run_decoder(&decoder, file, options.min_image_size, image, info, error);
}

static bool matches_jpeg_signature(const char *signature) {
    return memcmp(signature, "\xff\xd8\xff", 3) == 0;
}

const ImageCodec JPEG_CODEC = {
    .matches_signature = matches_jpeg_signature,
    .decode = decode_jpeg,
};

// With valid arguments, the encoder fails only if memory is exhausted.
static void handle_encoder_error(j_common_ptr) {
    memory_report_exhaustion(0);
}

StringBuffer image_encode_jpeg(const Image *image) {
    constexpr int QUALITY = 88;
    struct jpeg_error_mgr error_manager;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&error_manager)};
    error_manager.error_exit = handle_encoder_error;
    jpeg_create_compress(&jpeg);
    unsigned char *bytes = nullptr;
    unsigned long byte_count = 0;
    jpeg_mem_dest(&jpeg, &bytes, &byte_count);
    int channel_count = image->channel_count;
    jpeg.image_height = image->height;
    jpeg.image_width = image->width;
    jpeg.input_components = channel_count;
    jpeg.in_color_space = channel_count == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, QUALITY, TRUE);
    jpeg.optimize_coding = TRUE;
    jpeg_start_compress(&jpeg, TRUE);
    AUTO_FREE JSAMPROW row = NEW(JSAMPLE, image->width * channel_count);
    for (int y = 0; y < image->height; y++) {
        for (int i = 0; i < image->width * channel_count; i++) {
            row[i] = image_get_sample(image, y, i / channel_count, i % channel_count);
        }
        jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return (StringBuffer){.data = (char *)bytes, .length = byte_count, .capacity = byte_count};
}
