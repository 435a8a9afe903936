#include "data/codecs/heif.h"

#include <libheif/heif.h>

#include "core/base/memory.h"
#include "data/codecs/raster.h"

typedef struct {
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_image *image;
} HeifDecoder;

static void decoder_deinit(HeifDecoder *decoder) {
    heif_image_release(decoder->image);
    heif_image_handle_release(decoder->handle);
    heif_context_free(decoder->context);
}

static bool check_result(struct heif_error result, Error *error) {
    if (result.code == heif_error_Ok) {
        return true;
    }
    // Some messages end with a line break.
    return error_set_invalid_input(error, "%.*s", (int)strcspn(result.message, "\n"),
                                   result.message);
}

static bool read_header(HeifDecoder *decoder, ByteView file, Error *error) {
    struct heif_context *context = decoder->context;
    // The callers decode one image on each thread.
    heif_context_set_max_decoding_threads(context, 0);
    if (!check_result(
            heif_context_read_from_memory_without_copy(context, file.data, file.size, nullptr),
            error) ||
        !check_result(heif_context_get_primary_image_handle(context, &decoder->handle), error)) {
        return false;
    }
    // The size before any cropping.
    return codec_check_size(heif_image_handle_get_ispe_height(decoder->handle),
                            heif_image_handle_get_ispe_width(decoder->handle), error);
}

// libheif applies the container's cropping, rotation and mirroring. The format's specification
// makes the EXIF orientation informative, so applying that too would rotate twice.
static bool decode_heif(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                        Error *error) {
    [[gnu::cleanup(decoder_deinit)]] HeifDecoder decoder = {.context = heif_context_alloc()};
    if (!read_header(&decoder, file, error)) {
        return false;
    }
    bool has_alpha = heif_image_handle_has_alpha_channel(decoder.handle);
    enum heif_chroma chroma =
        has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
    if (!check_result(
            heif_decode_image(decoder.handle, &decoder.image, heif_colorspace_RGB, chroma, nullptr),
            error)) {
        return false;
    }
    [[gnu::cleanup(raster_deinit)]] Raster raster = {
        .height = heif_image_get_height(decoder.image, heif_channel_interleaved),
        .width = heif_image_get_width(decoder.image, heif_channel_interleaved),
        .color_count = 3,
        .has_alpha = has_alpha,
        .is_premultiplied = heif_image_handle_is_premultiplied_alpha(decoder.handle),
        .sample_bytes = 1,
    };
    if (!raster_allocate_samples(&raster, error)) {
        return false;
    }
    int stride;
    const uint8_t *plane =
        heif_image_get_plane_readonly(decoder.image, heif_channel_interleaved, &stride);
    size_t row_bytes = raster_get_row_bytes(&raster);
    for (size_t y = 0; y < (size_t)raster.height; y++) {
        memcpy((uint8_t *)raster.samples + y * row_bytes, plane + y * stride, row_bytes);
    }
    *image = raster_convert_to_image(&raster, options, info);
    return true;
}

static bool matches_heif_signature(const char *signature) {
    static const char *const BRANDS[] = {"heic", "heix", "heim", "heis",
                                         "hevc", "hevx", "mif1", "msf1"};
    for (int index = 0; index < COUNT_OF(BRANDS); index++) {
        if (memcmp(signature + 4, "ftyp", 4) == 0 && memcmp(signature + 8, BRANDS[index], 4) == 0) {
            return true;
        }
    }
    return false;
}

const ImageCodec HEIF_CODEC = {
    .matches_signature = matches_heif_signature,
    .decode = decode_heif,
};
