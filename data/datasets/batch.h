// Loads batches of network inputs: decodes, transforms, augments and normalizes images.
#pragma once

#include "data/datasets/image_set.h"
#include "data/image/preprocessing.h"

// Whether the default preprocessing shifts the whole image, as for CIFAR, and does not crop it.
bool preprocessing_preserves_whole_image(const ImageSet *images, int image_size);
// The papers' preprocessing of `images`, for a network whose input is `image_size` pixels wide.
Preprocessing preprocessing_get_default(const ImageSet *images, int image_size);

typedef struct [[gnu::designated_init]] {
    const ImageSet *images;
    Preprocessing preprocessing;
} BatchLoader;

// Writes `image_count` NHWC images to `output`. `loader` is a BatchLoader, typed so that this
// function can serve as a callback. `augmentation_streams` has one stream for each image, or is
// nullptr for the evaluation transform.
[[nodiscard]] bool batch_loader_fill(const void *loader, const int *ids, int image_count,
                                     const Rng *augmentation_streams, float *output, Error *error);
