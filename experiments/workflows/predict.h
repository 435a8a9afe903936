// Classifies images with a saved model.
#pragma once

#include "core/base/string_buffer.h"
#include "core/formats/json.h"

typedef struct [[gnu::designated_init]] {
    const char *model_path;
    const char *images;          // an image, a directory, or a built-in data set's name
    const char *embedding_model; // overrides the location of the model's embedder; or nullptr
    const char *output_path;     // of the CSV file; nullptr writes none
    const char *data_directory;  // nullptr for the default
} PredictRequest;

typedef struct {
    char *image_name;
    char *class_name; // of the most probable class
    float probability;
} Prediction;

typedef struct {
    Prediction *predictions; // one for each image
    int prediction_count;
} PredictResult;

[[nodiscard]] bool workflow_predict_labels(const PredictRequest *request, PredictResult *result,
                                           Error *error);
void predict_result_deinit(PredictResult *result);
Json *predict_result_to_json(const PredictResult *result);
// The content of the file at `output_path`.
StringBuffer predict_result_to_csv(const PredictResult *result);
