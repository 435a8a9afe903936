// Decodes an image file of any supported format.
#pragma once

#include "data/codecs/codec.h"

// For messages.
static constexpr char IMAGE_FORMAT_NAMES[] = "JPEG, PNG, WebP, TIFF, HEIC, AVIF, GIF, BMP or PNM";

// Whether `file` starts with the signature of one of those formats.
bool image_is_known_format(ByteView file);
// Whether it is one that all browsers show: any but TIFF, HEIC and PNM.
bool image_is_browser_format(ByteView file);

// Decodes to what a viewer shows: upright, in RGB, with transparency over white.
[[nodiscard]] bool image_decode(ByteView file, DecodeOptions options, Image *image, Error *error);

// Validates `file` by decoding it at the smallest scale that its format allows.
[[nodiscard]] bool image_inspect(ByteView file, ImageInfo *info, Error *error);
