#include "experiments/workflows/predict.h"

#include "core/base/sort.h"
#include "core/formats/markup.h"
#include "core/os/output_file.h"
#include "experiments/labeling/label_file.h"
#include "experiments/learners/saved_model.h"
#include "experiments/workflows/arguments.h"

static PredictResult select_most_probable_classes(const ImageSet *images,
                                                  const ClassPredictions *model_output) {
    PredictResult result = {
        .predictions = NEW(Prediction, images->image_count),
        .prediction_count = images->image_count,
    };
    int class_count = model_output->class_count;
    for (int id = 0; id < images->image_count; id++) {
        const float *probabilities = model_output->probabilities + (size_t)id * class_count;
        int label = vector_argmax(probabilities, class_count);
        result.predictions[id] = (Prediction){
            .image_name = image_set_format_name(images, id),
            .class_name = string_copy(model_output->class_names[label]),
            .probability = probabilities[label],
        };
    }
    return result;
}

static bool write_csv(const PredictResult *result, const char *path, Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer csv = predict_result_to_csv(result);
    return output_file_write(path, (ByteView){.data = csv.data, .size = csv.length}, nullptr,
                             error);
}

bool workflow_predict_labels(const PredictRequest *request, PredictResult *result, Error *error) {
    *result = (PredictResult){};
    // An edited file of predictions may hold the user's corrections.
    if (request->output_path && !output_file_check_replaceable(request->output_path, error)) {
        return false;
    }
    OWNED(Dataset) *dataset =
        arguments_open_images(request->images, LAYOUT_FLAT, request->data_directory, error);
    if (!dataset) {
        return false;
    }
    AUTO_FREE int *all_ids = create_index_range(dataset->images.image_count);
    ImageIds image_ids = {.ids = all_ids, .count = dataset->images.image_count};
    [[gnu::cleanup(class_predictions_deinit)]] ClassPredictions model_output = {};
    if (!saved_model_predict(request->model_path, request->embedding_model, &dataset->images,
                             image_ids, &model_output, error)) {
        return false;
    }
    *result = select_most_probable_classes(&dataset->images, &model_output);
    if (request->output_path && !write_csv(result, request->output_path, error)) {
        predict_result_deinit(result);
        return false;
    }
    return true;
}

void predict_result_deinit(PredictResult *result) {
    for (int i = 0; i < result->prediction_count; i++) {
        free(result->predictions[i].image_name);
        free(result->predictions[i].class_name);
    }
    free(result->predictions);
    *result = (PredictResult){};
}

Json *predict_result_to_json(const PredictResult *result) {
    Json *json = json_create_array();
    for (int i = 0; i < result->prediction_count; i++) {
        const Prediction *prediction = &result->predictions[i];
        Json *row = json_create_object();
        json_add_string(row, "file", prediction->image_name);
        json_add_string(row, "label", prediction->class_name);
        json_add_number(row, "probability", prediction->probability);
        json_append(json, row);
    }
    return json;
}

StringBuffer predict_result_to_csv(const PredictResult *result) {
    StringBuffer csv = {};
    string_buffer_append_format(&csv, "file,label,%s\n", PREDICTIONS_COLUMN);
    for (int i = 0; i < result->prediction_count; i++) {
        const Prediction *prediction = &result->predictions[i];
        markup_append_csv(&csv, prediction->image_name);
        string_buffer_append_string(&csv, ",");
        markup_append_csv(&csv, prediction->class_name);
        string_buffer_append_format(&csv, ",%.6f\n", prediction->probability);
    }
    return csv;
}
