#include "nn/train/schedule.h"

#include <math.h>

#include "core/base/memory.h"

int training_count_steps_per_epoch(int example_count, int batch_size) {
    return MAX(example_count / batch_size, 1);
}

double compute_cosine_learning_rate(double initial_rate, double final_rate, int epoch,
                                    int epoch_count) {
    return final_rate + (initial_rate - final_rate) * (1 + cos(M_PI * epoch / epoch_count)) / 2;
}

double training_compute_learning_rate(const TrainingConfig *config, int epoch, int step,
                                      int step_count) {
    double learning_rate = compute_cosine_learning_rate(
        config->initial_learning_rate, config->final_learning_rate, epoch, config->epoch_count);
    double done_fraction = (epoch + (step + 0.5) / step_count) / config->epoch_count;
    if (done_fraction < config->warm_up_fraction) {
        return learning_rate * done_fraction / config->warm_up_fraction;
    }
    return learning_rate;
}
