// Runs a pretraining, with a checkpoint beside the model's path, and saves the model.
#pragma once

#include "experiments/models/pretraining_plan.h"

typedef struct {
    int epoch_number; // from 1
    double loss;
    double sampled_knn_accuracy; // NaN if it was not measured
} PretrainingEpoch;

typedef struct {
    PretrainingEpoch *epochs; // only those of this call, as is `images_per_second`
    int epoch_count;
    double knn_accuracy;        // NaN if it was not measured
    double clustering_accuracy; // likewise; only a method that predicts clusters has one
    double loss;
    double images_per_second;
} PretrainingResult;

Json *pretraining_result_to_json(const PretrainingResult *result);
void pretraining_result_deinit(PretrainingResult *result);

// For the path that pretraining_plan_find_cache_path gives.
[[nodiscard]] bool pretraining_train_cached_model(const PretrainingPlan *plan, const char *path,
                                                  Error *error);

// For a path that the user names. Trains nothing if the model there is the result of `plan`.
[[nodiscard]] bool pretraining_train_output_model(const PretrainingPlan *plan, const char *path,
                                                  PretrainingResult *result, Error *error);
