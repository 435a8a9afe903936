#include "experiments/workflows/train.h"

#include "api/arguments.h"
#include "api/context.h"

static bool train_classifier(const void *public_request, AlbaResult *result, Error *error) {
    const AlbaTrainRequest *request = public_request;
    TrainRequest workflow_request = {
        .dataset = request->dataset,
        .labeled_count = request->labeled,
        .label_paths = api_convert_strings(request->labels),
        .class_list = request->classes,
        .column_names = {.file = request->file_column, .label = request->label_column},
        .output_path = request->out,
        .assignments = api_convert_strings(request->set),
        .seed = request->seed,
        .data_directory = request->data,
    };
    [[gnu::cleanup(train_result_deinit)]] TrainResult training = {};
    if (!api_check_required_string("dataset", request->dataset, error) ||
        !api_check_optional_string("classes", request->classes, error) ||
        !api_check_optional_string("file_column", request->file_column, error) ||
        !api_check_optional_string("label_column", request->label_column, error) ||
        !api_check_paths(request->out, request->data, error) ||
        !api_check_range("labeled", request->labeled, INT_MAX, error) ||
        !api_check_range("seed", request->seed, INT_MAX, error) ||
        !workflow_train_classifier(&workflow_request, &training, error)) {
        return false;
    }
    api_set_result_json(result, train_result_to_json(&training));
    return true;
}

AlbaStatus alba_train(AlbaContext *context, const AlbaTrainRequest *request, AlbaResult **result) {
    return api_execute_call(context, (ApiCall){.operation = train_classifier, .request = request},
                            result);
}
