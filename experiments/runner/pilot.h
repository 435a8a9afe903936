// Times selections, inexpensive learners and clusterings by running them. Each runs on samples of
// the pool of doubling size, up to the whole pool or a time limit, and is extrapolated from there.
#pragma once

#include "experiments/runner/experiment.h"

typedef struct Pilot Pilot;

// Borrows the pipeline's source. It uses the real embedding if that takes little work, and
// synthetic clusters otherwise. Nothing is written to the store or the cache.
[[nodiscard]] Pilot *pilot_create(const Pipeline *pipeline, int seed, bool uses_embedding,
                                  Error *error);
void pilot_destroy(Pilot *pilot);
DEFINE_CLEANUP(Pilot, pilot_destroy)

typedef struct [[gnu::designated_init]] {
    double max_seconds; // of one sample
    // The sample also stops growing once the estimate is below this duration.
    double negligible_seconds;
} PilotLimits;

// The trainings and evaluations are those of a linear learner if the task's learner is expensive.
typedef struct {
    double selection_seconds; // of all rounds; 0 for an external program
    double initial_training_seconds;
    double training_seconds; // of all later rounds
    double inference_seconds_per_row;
} TaskTiming;

[[nodiscard]] bool pilot_time_task(Pilot *pilot, const RunnableTask *runnable, PilotLimits limits,
                                   TaskTiming *timing, Error *error);
[[nodiscard]] bool pilot_time_clustering(Pilot *pilot, PilotLimits limits, double *seconds,
                                         Error *error);
