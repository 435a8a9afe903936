// Training checkpoints. Random streams derive from the epoch and the step, so a checkpoint needs no
// generator state.
//
// A checkpoint is a checksummed file whose parts are the position, the parameter values, the
// optimizer's state and, if it has any, the objective's state.
#pragma once

#include "nn/train/optimizer.h"

// Stored as it is in memory.
typedef struct {
    int64_t completed_epoch_count;
    double loss; // the mean of the last completed epoch
} TrainingPosition;

typedef struct [[gnu::designated_init]] {
    TrainingPosition *position;
    Parameters *parameters;
    StateBuffer optimizer_state;
    StateBuffer objective_state; // may be empty
} TrainingState;

[[nodiscard]] bool training_state_save(const TrainingState *state, const char *path, Error *error);

// Leaves `state` unchanged if the file is missing, or with a warning if it is damaged. Fails only
// if it cannot be read.
[[nodiscard]] bool training_state_restore(const TrainingState *state, const char *path,
                                          Error *error);
