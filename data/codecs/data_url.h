// Images inside HTML pages.
#pragma once

#include "data/image/image.h"

// A data: URL of `image` as a JPEG. The caller frees it.
char *image_encode_data_url(const Image *image);
