// Scores a saved model on labeled images.
#pragma once

#include "al/algorithms/accuracy_estimate.h"
#include "experiments/labeling/label_file.h"
#include "experiments/workflows/arguments.h"

typedef struct [[gnu::designated_init]] {
    const char *model_path;
    const char *images;            // a directory, or a built-in data set's name
    StringArray label_paths;       // without any, subdirectories are the classes
    const char *class_list;        // "cat,dog" for `label_paths`, or nullptr
    LabelColumnNames column_names; // in the files of `label_paths`
    const char *embedding_model;   // overrides the location of the model's embedder; or nullptr
    const char *output_path;       // of the confusion matrix as CSV; nullptr writes none
    const char *data_directory;    // nullptr for the default
} EvaluateRequest;

typedef struct {
    AccuracyEstimate estimate;
    // If there are validation or test images, only they are scored, and this counts the others.
    int excluded_count;
    bool is_held_out;
    const char **class_names; // the model's, then those that only the labels have
    int class_count;
    int *confusion_counts; // class_count x class_count; a row for each true class
    AllocationList allocations;
} EvaluateResult;

[[nodiscard]] bool workflow_evaluate_model(const EvaluateRequest *request, EvaluateResult *result,
                                           Error *error);
void evaluate_result_deinit(EvaluateResult *result);
Json *evaluate_result_to_json(const EvaluateResult *result);

static inline int evaluate_result_get_count(const EvaluateResult *result, int true_label,
                                            int predicted_label) {
    return result->confusion_counts[(size_t)true_label * result->class_count + predicted_label];
}

// Its `sample_count` is the number of images of the class.
AccuracyEstimate evaluate_result_get_recall(const EvaluateResult *result, int label);
// The mean recall of the classes that have images.
double evaluate_result_get_balanced_accuracy(const EvaluateResult *result);
