// TIFF and BigTIFF on libtiff. A file of several pages gives its first.
#pragma once

#include "data/codecs/codec.h"

extern const ImageCodec TIFF_CODEC;
