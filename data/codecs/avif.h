// AVIF on libavif. An animation gives its first frame.
#pragma once

#include "data/codecs/codec.h"

extern const ImageCodec AVIF_CODEC;
