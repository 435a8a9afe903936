#include "experiments/workflows/train.h"

#include <math.h>
#include <stdio.h>

#include "core/base/progress.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag FLAGS[] = {
    FLAG_DATASET(TrainRequest),
    {.name = "labeled",
     .value_name = "N",
     .help = "train on N random labels of the data set (default: all)",
     .field = FLAG_FIELD(TrainRequest, labeled_count),
     .min = 1,
     .max = INT_MAX},
    FLAG_LABELS(TrainRequest),
    FLAG_CLASSES(TrainRequest),
    FLAG_FILE_COLUMN(TrainRequest),
    FLAG_LABEL_COLUMN(TrainRequest),
    {.name = "out",
     .value_name = "MODEL",
     .help = "save the model as safetensors",
     .field = FLAG_FIELD(TrainRequest, output_path)},
    FLAG_SET(TrainRequest,
             "a key of dataset, learner, embedding or precision, such as learner.epochs=10"),
    FLAG_SEED(TrainRequest),
    FLAG_DATA(TrainRequest),
    {},
};

static void print_accuracy(const TrainResult *result) {
    if (result->test_count == 0 && learning_curve_get_estimate(&result->curve).sample_count > 0) {
        return; // the learning curve has given it
    }
    if (isnan(result->accuracy)) {
        printf("Trained on %d labels; there are no other labelled images to test on\n",
               result->labeled_count);
        return;
    }
    printf("Accuracy: %.2f%% with %d labels", 100 * result->accuracy, result->labeled_count);
    if (result->test_count > 0) {
        printf(", on %d test images", result->test_count);
    }
    putchar('\n');
}

static void print_result(const TrainRequest *request, const TrainResult *result) {
    if (result->has_statistics) {
        output_print_labeling_statistics(&result->statistics);
    }
    output_print_learning_curve(&result->curve);
    print_accuracy(result);
    if (result->training.image_count > 0) {
        printf("Training: %s, at %.0f images a second\n",
               duration_format(result->training.seconds).text,
               train_result_get_training_rate(result));
    }
    printf("Model: %s\n",
           request->output_path ? request->output_path : "not saved, as no --out was given");
}

static bool execute_train(void *request, const GlobalOptions *options, Error *error) {
    [[gnu::cleanup(train_result_deinit)]] TrainResult result = {};
    if (!workflow_train_classifier(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = train_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(request, &result);
    }
    return true;
}

const Command TRAIN_COMMAND = {
    .name = "train",
    .summary = "Train one classifier, on a data set's labels or on your own",
    .example = "alba train --dataset cifar10 --labeled 200",
    .operands = NO_FLAGS,
    .flags = FLAGS,
    .request_bytes = sizeof(TrainRequest),
    .execute = execute_train,
};
