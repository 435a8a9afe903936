// PNG on libpng. Gamma and color profiles are ignored, as Pillow ignores them.
#pragma once

#include "data/codecs/codec.h"

extern const ImageCodec PNG_CODEC;
