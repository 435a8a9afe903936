// What the recorded rounds say about the images that label files list: which are validation images,
// and in which round each was selected. Images are matched by content, so this needs neither the
// marker column nor the original file names.
#pragma once

#include "data/datasets/dataset.h"
#include "experiments/labeling/identity.h"

constexpr int UNKNOWN_LABEL_COUNT = -1;

// The arrays are indexed by original image id.
typedef struct {
    bool *is_validation;
    // The number of training labels before the image's round, or UNKNOWN_LABEL_COUNT.
    int *prior_label_counts;
} RoundUsage;

// A round that was discarded must not hold images out. So each listed image is attributed to the
// rounds of which the largest fraction is listed, and a round without such an image is ignored.
// The result is allocated in the resolver's allocations.
RoundUsage round_usage_compute(const ImageResolver *resolver, const Dataset *dataset,
                               const bool *is_listed);
