// Embeds a data set, and writes a .npy file with a file of image ids beside it.
#pragma once

#include "experiments/workflows/arguments.h"

typedef enum : int {
    EMBED_SPLIT_ALL, // the training images, then the test images
    EMBED_SPLIT_TRAIN,
    EMBED_SPLIT_TEST,
} EmbedSplit;

#define EMBED_SPLIT_CHOICES "all|train|test"

typedef struct [[gnu::designated_init]] {
    const char *dataset;     // a built-in data set's name, or an image directory
    const char *output_path; // nullptr writes no file
    // A model's file, directory or hub name; "pixels" or "gradients"; or nullptr for the default.
    const char *model;
    EmbedSplit split;
    StringArray assignments;    // to "dataset", "embedding" or "precision"
    const char *data_directory; // nullptr for the default
    bool returns_rows;
} EmbedRequest;

typedef struct {
    int row_count;
    int column_count;
    double seconds;
    double knn_accuracy; // NaN unless both splits are embedded and have labels
    // Only with `returns_rows`, and then the result needs embed_result_deinit.
    float *values;
    Json *image_names;
} EmbedResult;

[[nodiscard]] bool workflow_embed_dataset(const EmbedRequest *request, EmbedResult *result,
                                          Error *error);
void embed_result_deinit(EmbedResult *result);
Json *embed_result_to_json(const EmbedResult *result);
