#include "experiments/workflows/pretrain.h"

#include <math.h>
#include <stdio.h>

#include "nn/objectives/registry.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag FLAGS[] = {
    FLAG_DATASET(PretrainRequest),
    {.name = "method",
     .value_name = "NAME",
     .help = "the training objective",
     .field = FLAG_FIELD(PretrainRequest, method_index),
     .default_value = "simclr",
     .choices = PRETRAINING_METHOD_CHOICES},
    {.name = "out",
     .value_name = "MODEL",
     .help = "the output file; a stopped training resumes, and a finished one is not repeated",
     .field = FLAG_FIELD(PretrainRequest, output_path),
     .is_required = true},
    FLAG_SET(PretrainRequest, "an option of the method, such as embedding.recipe=short"),
    FLAG_SEED(PretrainRequest),
    FLAG_DATA(PretrainRequest),
    {},
};

static void print_result(const PretrainRequest *request, const PretrainingResult *result) {
    output_print_knn_accuracy(result->knn_accuracy);
    if (!isnan(result->clustering_accuracy)) {
        printf("Clustering accuracy: %.1f%%\n", 100 * result->clustering_accuracy);
    }
    printf("Model: %s\n", request->output_path);
}

static bool execute_pretrain(void *request, const GlobalOptions *options, Error *error) {
    [[gnu::cleanup(pretraining_result_deinit)]] PretrainingResult result = {};
    if (!workflow_pretrain_model(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = pretraining_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(request, &result);
    }
    return true;
}

const Command PRETRAIN_COMMAND = {
    .name = "pretrain",
    .summary = "Train an embedding, without labels",
    .example =
        "alba pretrain --dataset cifar10 --set embedding.recipe=short --out simclr.safetensors",
    .operands = NO_FLAGS,
    .flags = FLAGS,
    .request_bytes = sizeof(PretrainRequest),
    .execute = execute_pretrain,
};
