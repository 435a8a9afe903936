// The training loop of every objective: shuffled batches, the schedule, checkpoints and progress.
#pragma once

#include "nn/train/objective.h"
#include "nn/train/schedule.h"

typedef struct [[gnu::designated_init]] {
    ImageSource images;
    const int *ids;
    const int *labels; // parallel to `ids`; nullptr without labels
    int example_count; // at least 1
} TrainingSet;

typedef struct [[gnu::designated_init]] {
    const Objective *objective;
    void *model;          // with initialized parameters
    Optimizer *optimizer; // new, for the model's parameters
    TrainingSet examples;
    TrainingConfig config;
    Rng rng;
    // Optional: the file to resume from and to update after epochs. The caller removes it.
    const char *checkpoint_path;
    double min_checkpoint_interval_seconds;
    // Optional. `epoch` counts from 0, and `loss` is its mean.
    bool (*on_epoch_end)(void *user_data, int epoch, double loss, Error *error);
    void *user_data;
} TrainingRequest;

typedef struct {
    double loss;         // the mean of the last epoch
    int64_t image_count; // examples processed by this call, which excludes resumed epochs
    double seconds;
    double first_step_time; // from clock_get_seconds
} TrainingReport;

// Fails if the loss is not finite, or if the outputs collapse. Sets `report` only on success.
[[nodiscard]] bool training_run(const TrainingRequest *request, TrainingReport *report,
                                Error *error);
