#include "data/codecs/decode.h"

#include "core/base/memory.h"
#include "data/codecs/avif.h"
#include "data/codecs/heif.h"
#include "data/codecs/jpeg.h"
#include "data/codecs/png.h"
#include "data/codecs/stb.h"
#include "data/codecs/tiff.h"
#include "data/codecs/webp.h"

static const ImageCodec *const CODECS[] = {&JPEG_CODEC, &PNG_CODEC,  &WEBP_CODEC, &TIFF_CODEC,
                                           &HEIF_CODEC, &AVIF_CODEC, &STB_CODEC};

static const ImageCodec *find_codec(ByteView file) {
    if (file.size < CODEC_SIGNATURE_BYTES) {
        return nullptr;
    }
    for (size_t index = 0; index < sizeof CODECS / sizeof(const ImageCodec *); index++) {
        if (CODECS[index]->matches_signature(file.data)) {
            return CODECS[index];
        }
    }
    return nullptr;
}

bool image_is_known_format(ByteView file) {
    return find_codec(file) != nullptr;
}

bool image_is_browser_format(ByteView file) {
    const ImageCodec *codec = find_codec(file);
    bool is_pnm = codec == &STB_CODEC && *(const char *)file.data == 'P';
    return codec && codec != &TIFF_CODEC && codec != &HEIF_CODEC && !is_pnm;
}

static bool decode_file(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                        Error *error) {
    *image = (Image){};
    if (file.size == 0) {
        return error_set_invalid_input(error, "it is empty");
    }
    const ImageCodec *codec = find_codec(file);
    if (!codec) {
        return error_set_invalid_input(error, "it is not a %s image", IMAGE_FORMAT_NAMES);
    }
    return codec->decode(file, options, image, info, error);
}

bool image_decode(ByteView file, DecodeOptions options, Image *image, Error *error) {
    return decode_file(file, options, image, nullptr, error);
}

// Hashes the rows as displayed, so that the stored orientation has no effect.
static Hash hash_pixels(Hash hash, const Image *image) {
    size_t pixel_bytes = image->channel_count;
    size_t row_bytes = image->width * pixel_bytes;
    bool has_contiguous_rows = image->column_stride == image->channel_count;
    AUTO_FREE uint8_t *row_copy = memory_allocate_aligned(row_bytes);
    for (int y = 0; y < image->height; y++) {
        const uint8_t *row = image->pixels + y * image->row_stride;
        if (!has_contiguous_rows) {
            for (int x = 0; x < image->width; x++) {
                memcpy(row_copy + x * pixel_bytes, row + x * image->column_stride, pixel_bytes);
            }
            row = row_copy;
        }
        hash = hash_bytes(hash, row, row_bytes);
    }
    return hash;
}

bool image_inspect(ByteView file, ImageInfo *info, Error *error) {
    *info = (ImageInfo){};
    [[gnu::cleanup(image_deinit)]] Image image = {};
    if (!decode_file(file, (DecodeOptions){.min_image_size = 1}, &image, info, error)) {
        return false;
    }
    if (info->height == 0) {
        info->height = image.height;
        info->width = image.width;
    }
    info->content_hash = hash_pixels(info->content_hash, &image);
    return true;
}
