// Runs or resumes an experiment and writes its report; or estimates it; or submits it to Slurm.
#pragma once

#include "experiments/report/report.h"
#include "experiments/runner/estimate.h"
#include "experiments/runner/slurm.h"
#include "experiments/workflows/front_end.h"

typedef struct {
    int index;
    int count; // 0 if the run is not sharded
} ShardPosition;

typedef struct [[gnu::designated_init]] {
    const char *config;              // a file, or the name of a bundled config
    const char *config_text;         // JSON in place of that file, whose name remains in messages
    StringArray config_search_paths; // the directories of the bundled configs
    StringArray assignments;         // to the config
    // Runs only this seed. The report keeps the seeds that the output directory already has.
    OptionalInt seed;
    StringArray rerun_labels;     // the strategies to recompute
    const char *output_directory; // nullptr for runs/ and the config's name
    const char *data_directory;   // nullptr for the default
    bool is_dry_run;

    // The part of the work that this call does. The default is all of it.
    ShardPosition shard;
    OptionalInt stage; // a Stage

    // Other processes do the work if `job_count` is above 1, or with `uses_slurm`.
    int job_count; // 0 for one process, or for Slurm's limit on an array
    bool uses_slurm;
    int slurm_thread_count; // of each array task; 0 for what Slurm allocates
    StringArray sbatch_options;
    FrontEnd front_end;
} RunRequest;

// `estimate` and `summary` are both nullptr after a submission to Slurm, and after a single stage.
typedef struct {
    char *output_directory;
    RunEstimate *estimate;      // of a dry run
    ReportSummary *summary;     // has no report path while other shards are unfinished
    SlurmSubmission submission; // has no jobs without `uses_slurm`

    // What `estimate` and `summary` borrow from.
    ExperimentConfig *config;
    Experiment *experiment;
    Plan reported_plan;
} RunResult;

[[nodiscard]] bool workflow_run_experiment(const RunRequest *request, RunResult *result,
                                           Error *error);
void run_result_deinit(RunResult *result);
// The estimate, the summary or the submission; nullptr if `result` has none.
Json *run_result_to_json(const RunResult *result);
