// The progress of a user's labeling: class counts and coverage.
#pragma once

#include "core/formats/json.h"
#include "experiments/labeling/labels.h"
#include "nn/math/matrix.h"

typedef struct {
    char *name;
    int labeled_count;
} ClassStatistics;

typedef struct {
    int image_count;              // of the pool
    int labeled_count;            // of the training labels
    int pending_validation_count; // of the validation images without a label
    ClassStatistics *classes;
    int class_count;
    // The mean over the pool of exp(-d^2), where d is the distance to the nearest labeled image.
    double coverage;
    int selected_count;
    // The coverage once the selected images are labeled too. Valid if `selected_count` > 0.
    double coverage_with_selection;
} LabelingStatistics;

// `labels->pool` and `selected_rows` index the rows of `pool_embedding`.
void labeling_statistics_init(LabelingStatistics *statistics, Matrix pool_embedding,
                              const Labels *labels, const int *selected_rows, int selected_count);
// Accepts a zeroed struct.
void labeling_statistics_deinit(LabelingStatistics *statistics);
Json *labeling_statistics_to_json(const LabelingStatistics *statistics);
