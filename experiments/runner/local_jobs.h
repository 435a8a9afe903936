// Runs an experiment in several processes on this machine.
#pragma once

#include "experiments/runner/worker.h"

// Runs the stages in order, each in at most `job_count` workers that divide this process's threads
// and CPUs. Returns when all tasks are finished. The experiment's plan must be written.
[[nodiscard]] bool local_jobs_run(const Experiment *experiment, const WorkerCommand *command,
                                  int job_count, Error *error);
