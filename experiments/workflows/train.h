// Trains one classifier, on a data set's labels or on the user's own, and evaluates it.
#pragma once

#include "experiments/learners/learner_state.h"
#include "experiments/store/machine.h"
#include "experiments/workflows/arguments.h"
#include "experiments/workflows/labeling_statistics.h"
#include "experiments/workflows/learning_curve.h"

typedef struct [[gnu::designated_init]] {
    const char *dataset;           // a built-in data set's name, or an image directory
    int labeled_count;             // random labels of the data set to train on; 0 for all
    StringArray label_paths;       // the user's own labels, in place of the data set's
    const char *class_list;        // "cat,dog" for the user's own labels, or nullptr
    LabelColumnNames column_names; // in the files of `label_paths`
    const char *output_path;       // of the model; nullptr saves none
    StringArray assignments;       // to "dataset", "learner", "embedding" or "precision"
    int seed;
    const char *data_directory; // nullptr for the default
} TrainRequest;

typedef struct {
    int labeled_count;
    double accuracy; // on the test images, else the validation estimate, else NaN
    int test_count;  // of the user's own test labels behind `accuracy`; otherwise 0
    // Its image count is 0 unless the learner trains on images.
    TrainingReport training;
    double seconds_to_first_step;
    // Its image count is 0 unless the learner is expensive.
    InferenceReport inference;
    size_t peak_memory_bytes;
    Machine machine;
    bool has_statistics; // for the user's own labels and a learner that uses the embedding
    LabelingStatistics statistics;
    LearningCurve curve; // for the user's own labels
} TrainResult;

[[nodiscard]] bool workflow_train_classifier(const TrainRequest *request, TrainResult *result,
                                             Error *error);
void train_result_deinit(TrainResult *result);
Json *train_result_to_json(const TrainResult *result);
// Valid if the training report has images.
double train_result_get_training_rate(const TrainResult *result);
