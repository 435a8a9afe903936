// WebP on libwebp. An animation gives its first frame.
#pragma once

#include "data/codecs/codec.h"

extern const ImageCodec WEBP_CODEC;
