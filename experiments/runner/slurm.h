// Submits an experiment to Slurm: a job array for each stage, then a job for the report. Each job
// depends on the one before it. An array task requeues itself before its time limit.
#pragma once

#include "experiments/runner/worker.h"

typedef struct [[gnu::designated_init]] {
    const Experiment *experiment; // whose plan is written
    const WorkerCommand *worker_command;
    const char *const *report_arguments; // the program that writes the report; ends with nullptr
    int max_array_size;                  // 0 for Slurm's default limit
    int thread_count;                    // of each array task; 0 for what Slurm allocates
    const char *const *sbatch_options;
    int sbatch_option_count;
} SlurmRequest;

typedef struct {
    const char *name; // of the stage, or "report"
    long id;
    int task_count; // the array's size, or 1
} SlurmJob;

typedef struct {
    SlurmJob jobs[STAGE_COUNT];
    int job_count;
    char cluster_name[128]; // empty unless sbatch names one
} SlurmSubmission;

// A failure cancels the jobs that were already submitted.
[[nodiscard]] bool slurm_submit_experiment(const SlurmRequest *request, SlurmSubmission *submission,
                                           Error *error);
Json *slurm_submission_to_json(const SlurmSubmission *submission);
