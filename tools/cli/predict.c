#include "experiments/workflows/predict.h"

#include <stdio.h>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag OPERANDS[] = {
    {.name = "MODEL", .field = FLAG_FIELD(PredictRequest, model_path)},
    {.name = "IMAGES", .field = FLAG_FIELD(PredictRequest, images)},
    {},
};

static const Flag FLAGS[] = {
    {.name = "out",
     .value_name = "FILE.csv",
     .help = "the output file (default: standard output)",
     .field = FLAG_FIELD(PredictRequest, output_path)},
    FLAG_EMBEDDER(PredictRequest),
    FLAG_DATA(PredictRequest),
    {},
};

static void print_result(const PredictRequest *request, const PredictResult *result) {
    if (request->output_path) {
        printf("%d predictions: %s\n", result->prediction_count, request->output_path);
        return;
    }
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer csv = predict_result_to_csv(result);
    fputs(csv.data, stdout);
}

static bool execute_predict(void *request, const GlobalOptions *options, Error *error) {
    [[gnu::cleanup(predict_result_deinit)]] PredictResult result = {};
    if (!workflow_predict_labels(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = predict_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(request, &result);
    }
    return true;
}

const Command PREDICT_COMMAND = {
    .name = "predict",
    .summary = "Give a class and its probability for an image, or for each image of a directory",
    .example = "alba predict model.safetensors photos/ --out predictions.csv",
    .operands = OPERANDS,
    .flags = FLAGS,
    .request_bytes = sizeof(PredictRequest),
    .execute = execute_predict,
};
