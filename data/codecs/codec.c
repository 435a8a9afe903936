#include "data/codecs/codec.h"

#include <libexif/exif-data.h>

bool codec_check_size(int64_t height, int64_t width, Error *error) {
    if (height <= 0 || width <= 0 || height > IMAGE_MAX_PIXEL_COUNT / width) {
        return error_set_invalid_input(
            error, "%lld x %lld pixels is outside the limit of 1 to %d million", (long long)width,
            (long long)height, IMAGE_MAX_PIXEL_COUNT / 1'000'000);
    }
    return true;
}

// Includes both NULs.
static constexpr char EXIF_HEADER[] = "Exif\0";

bool codec_has_exif_header(ByteView block) {
    return block.size > sizeof EXIF_HEADER &&
           memcmp(block.data, EXIF_HEADER, sizeof EXIF_HEADER) == 0;
}

int codec_read_exif_orientation(ByteView block) {
    // libexif requires the header, which PNG and most WebP files omit.
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer data = {};
    if (!codec_has_exif_header(block)) {
        string_buffer_append(&data, EXIF_HEADER, sizeof EXIF_HEADER);
    }
    string_buffer_append(&data, block.data, block.size);
    ExifData *exif = exif_data_new_from_data((const uint8_t *)data.data, (unsigned)data.length);
    if (!exif) {
        return 1;
    }
    int orientation = 1;
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
        orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
    }
    exif_data_unref(exif);
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}
