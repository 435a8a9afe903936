// The length of a training and its learning rate schedule.
#pragma once

typedef struct [[gnu::designated_init]] {
    int epoch_count;
    int batch_size; // examples in a step
    double initial_learning_rate;
    double final_learning_rate;
    // The fraction of all steps over which the learning rate rises linearly from 0.
    double warm_up_fraction;
} TrainingConfig;

// An incomplete last batch is dropped, and a set smaller than a batch is repeated to fill one.
int training_count_steps_per_epoch(int example_count, int batch_size);

// Cosine annealing from `initial_rate` at epoch 0 to `final_rate` at `epoch_count`.
double compute_cosine_learning_rate(double initial_rate, double final_rate, int epoch,
                                    int epoch_count);

// The cosine schedule's rate for `epoch`, scaled by the warm-up at `step` of its `step_count`.
double training_compute_learning_rate(const TrainingConfig *config, int epoch, int step,
                                      int step_count);
