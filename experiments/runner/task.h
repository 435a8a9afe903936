// The round loop of one task: train, evaluate, select, reveal the selected labels, and repeat.
#pragma once

#include "experiments/runner/experiment.h"
#include "experiments/runner/oracle.h"

// All members are borrowed.
typedef struct [[gnu::designated_init]] {
    const RunnableTask *runnable;
    const Oracle *oracle;        // on the pool of the task's seed
    LearnerState *initial_state; // the learner on the initial set, which a group of tasks shares
    bool records_thumbnails;
} TaskRequest;

// Runs all rounds, and stores the task's record.
[[nodiscard]] bool task_run(const TaskRequest *request, Error *error);
// Computes and stores only what needs the initial network: its score and the first selection. Does
// nothing for an inexpensive learner.
[[nodiscard]] bool task_run_initial_steps(const TaskRequest *request, Error *error);
