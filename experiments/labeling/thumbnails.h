// Images as data: URLs, which any browser shows.
#pragma once

#include "core/base/memory.h"
#include "data/datasets/image_set.h"

// Their size falls as `image_count` grows. The result is allocated in `allocations`.
[[nodiscard]] const char **thumbnails_create_urls(const ImageSet *images, const int *image_ids,
                                                  int image_count, AllocationList *allocations,
                                                  Error *error);
