// HEIC and other HEIF files on libheif. A file of several images gives its primary one.
#pragma once

#include "data/codecs/codec.h"

extern const ImageCodec HEIF_CODEC;
