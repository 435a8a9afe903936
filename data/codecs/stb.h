// GIF, BMP and binary PNM on stb_image.
#pragma once

#include "data/codecs/codec.h"

extern const ImageCodec STB_CODEC;
