// Runs an experiment's pending tasks in this process.
#pragma once

#include "experiments/runner/schedule.h"

// Stores a record for each task. After a failure or a cancellation, the same call resumes the run.
[[nodiscard]] bool experiment_run_shard(Experiment *experiment, Shard shard, Error *error);
