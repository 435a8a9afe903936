// The codec interface, and what its implementations share. data/codecs/decode.c lists them.
#pragma once

#include "core/base/hash.h"
#include "core/os/file.h"
#include "data/image/image.h"

constexpr int IMAGE_MAX_PIXEL_COUNT = 1 << 28;
constexpr int IMAGE_MAX_FILE_BYTES = 1 << 30;
constexpr int FULL_BIT_DEPTH = 16;
constexpr size_t CODEC_SIGNATURE_BYTES = 12;

typedef struct {
    // A JPEG may be decoded at a reduced scale, but not below this size; 0 keeps the full size.
    int min_image_size;
    // White in a 16-bit file is 2^bit_depth - 1, or more if the file's samples need more bits.
    int bit_depth;
} DecodeOptions;

// The scan cache stores this struct, so its layout is a file format.
typedef struct {
    Hash content_hash; // of the image, whatever its metadata or its lossless container
    int height;        // as stored, before any orientation
    int width;
    int bit_depth; // the even number of bits, 8 to 16, that a 16-bit file's samples need; else 0
} ImageInfo;

typedef struct [[gnu::designated_init]] {
    // `signature` is the first CODEC_SIGNATURE_BYTES of a file.
    bool (*matches_signature)(const char *signature);
    // Produces upright RGB. Unless `info` is nullptr, the codec sets what the decoded pixels do not
    // determine: the stored size, the bit depth, and a hash of the image data that they omit.
    bool (*decode)(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                   Error *error);
} ImageCodec;

// Fails unless the image has 1 to IMAGE_MAX_PIXEL_COUNT pixels.
[[nodiscard]] bool codec_check_size(int64_t height, int64_t width, Error *error);

bool codec_has_exif_header(ByteView block);
// The orientation (1 to 8) in EXIF data, with or without its header; 1 if it has none.
int codec_read_exif_orientation(ByteView block);
