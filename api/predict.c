#include "experiments/workflows/predict.h"

#include "api/arguments.h"
#include "api/context.h"

static bool predict_labels(const void *public_request, AlbaResult *result, Error *error) {
    const AlbaPredictRequest *request = public_request;
    PredictRequest workflow_request = {
        .model_path = request->classifier,
        .images = request->images,
        .embedding_model = request->model,
        .output_path = request->out,
        .data_directory = request->data,
    };
    [[gnu::cleanup(predict_result_deinit)]] PredictResult predictions = {};
    if (!api_check_required_string("classifier", request->classifier, error) ||
        !api_check_required_string("images", request->images, error) ||
        !api_check_optional_string("model", request->model, error) ||
        !api_check_paths(request->out, request->data, error) ||
        !workflow_predict_labels(&workflow_request, &predictions, error)) {
        return false;
    }
    api_set_result_json(result, predict_result_to_json(&predictions));
    return true;
}

AlbaStatus alba_predict(AlbaContext *context, const AlbaPredictRequest *request,
                        AlbaResult **result) {
    return api_execute_call(context, (ApiCall){.operation = predict_labels, .request = request},
                            result);
}
