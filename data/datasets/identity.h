// What a file-backed data set derives from the content of its images.
#pragma once

#include "data/datasets/dataset.h"

// Sets `original_ids` from the content hashes and the labels. Logs copies with different labels.
void dataset_link_copies(Dataset *dataset);

// Sets `image_size`, `has_square_images` and `bit_depth` from `image_infos`.
void image_set_measure_images(ImageSet *images);
