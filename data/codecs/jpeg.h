// JPEG on libjpeg-turbo.
#pragma once

#include "data/codecs/codec.h"

extern const ImageCodec JPEG_CODEC;

// The bytes of a JPEG file, for pages that show `image`. Release them with string_buffer_deinit.
StringBuffer image_encode_jpeg(const Image *image);
