#include "data/codecs/avif.h"

#include <avif/avif.h>

#include "core/base/memory.h"
#include "data/codecs/raster.h"

DEFINE_CLEANUP(avifDecoder, avifDecoderDestroy)

static bool check_result(const avifDecoder *decoder, avifResult result, Error *error) {
    if (result == AVIF_RESULT_OK) {
        return true;
    }
    const char *detail = decoder->diag.error;
    return error_set_invalid_input(error, "%s%s%s", avifResultToString(result), *detail ? ": " : "",
                                   detail);
}

// The container's rotation and then its mirroring, as an EXIF orientation. The format's
// specification makes the EXIF tag itself informative.
static int get_orientation(const avifImage *source) {
    // By mirroring (none, top to bottom, left to right), and by counterclockwise quarter turns.
    static constexpr int ORIENTATIONS[3][4] = {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}};
    // Versions of libavif have different names for the only member of `imir`.
    uint8_t mirror_axis;
    memcpy(&mirror_axis, &source->imir, sizeof mirror_axis);
    int mirror_index = source->transformFlags & AVIF_TRANSFORM_IMIR ? 1 + mirror_axis : 0;
    int turn_count = source->transformFlags & AVIF_TRANSFORM_IROT ? source->irot.angle : 0;
    return ORIENTATIONS[mirror_index][turn_count];
}

// An invalid clean aperture is ignored, as in browsers.
static void apply_clean_aperture(const avifImage *source, Image *image) {
    avifCropRect crop;
    if (!(source->transformFlags & AVIF_TRANSFORM_CLAP) ||
        !avifCropRectConvertCleanApertureBox(&crop, &source->clap, source->width, source->height,
                                             AVIF_PIXEL_FORMAT_YUV444, &(avifDiagnostics){})) {
        return;
    }
    image->pixels += crop.y * image->row_stride + crop.x * image->column_stride;
    image->height = (int)crop.height;
    image->width = (int)crop.width;
}

static bool decode_first_frame(avifDecoder *decoder, ByteView file, Error *error) {
    decoder->imageSizeLimit = IMAGE_MAX_PIXEL_COUNT;
    decoder->imageDimensionLimit = 0;
    // The strict checks reject the files of older encoders, which viewers show.
    decoder->strictFlags = AVIF_STRICT_DISABLED;
    decoder->ignoreExif = AVIF_TRUE;
    decoder->ignoreXMP = AVIF_TRUE;
    return check_result(decoder, avifDecoderSetIOMemory(decoder, file.data, file.size), error) &&
           check_result(decoder, avifDecoderParse(decoder), error) &&
           check_result(decoder, avifDecoderNextImage(decoder), error);
}

static bool decode_avif(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                        Error *error) {
    OWNED(avifDecoder) *decoder = avifDecoderCreate();
    if (!decode_first_frame(decoder, file, error)) {
        return false;
    }
    const avifImage *source = decoder->image;
    [[gnu::cleanup(raster_deinit)]] Raster raster = {
        .height = (int)source->height,
        .width = (int)source->width,
        .color_count = 3,
        .has_alpha = source->alphaPlane != nullptr,
        .is_premultiplied = source->alphaPremultiplied,
        .sample_bytes = 1,
    };
    if (!raster_allocate_samples(&raster, error)) {
        return false;
    }
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, source);
    rgb.depth = 8;
    rgb.format = raster.has_alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.alphaPremultiplied = raster.is_premultiplied;
    rgb.pixels = raster.samples;
    rgb.rowBytes = (uint32_t)raster_get_row_bytes(&raster);
    if (!check_result(decoder, avifImageYUVToRGB(source, &rgb), error)) {
        return false;
    }
    *image = raster_convert_to_image(&raster, options, info);
    apply_clean_aperture(source, image);
    image_apply_orientation(image, get_orientation(source));
    return true;
}

static bool matches_avif_signature(const char *signature) {
    return memcmp(signature + 4, "ftypavif", 8) == 0 || memcmp(signature + 4, "ftypavis", 8) == 0;
}

const ImageCodec AVIF_CODEC = {
    .matches_signature = matches_avif_signature,
    .decode = decode_avif,
};
