// How a model obtains its input images, without depending on data sets.
#pragma once

#include "core/base/error.h"
#include "core/base/random.h"

typedef struct [[gnu::designated_init]] {
    // Writes `image_count` NHWC images. `augmentation_streams` has one random stream for each
    // image, or is nullptr for the evaluation transform.
    bool (*fill)(const void *context, const int *ids, int image_count,
                 const Rng *augmentation_streams, float *images, Error *error);
    const void *context;
} ImageSource;
