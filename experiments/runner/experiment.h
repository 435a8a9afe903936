// A config with its data sets open and its tasks planned.
#pragma once

#include "experiments/config/experiment_config.h"
#include "experiments/runner/pipeline.h"
#include "experiments/store/plan.h"
#include "experiments/store/run_precision.h"

// A task of the plan, with what is needed to run it.
typedef struct [[gnu::designated_init]] {
    const ExperimentTask *task; // the first of the plan with its key
    int copy_count;             // of the plan's tasks with that key
    int distinct_index;         // its position in the plan, counting each key once
    const GridPoint *point;
    Pipeline *pipeline;
    const StrategyConfig *strategy;
    double removed_fraction; // above 0 only in a removal study
    bool is_evaluated;       // false in a selection study
    int generation;          // see rerun.h
    bool is_rerun;           // it is pending even if it has a record
} RunnableTask;

typedef struct {
    const ExperimentConfig *config;
    const char *output_directory;
    Plan plan;
    Store store;
    RunPrecision auto_precision; // read only if a grid point has the precision "auto"

    double creation_seconds;

    // These three have no duplicates.
    ExperimentDataset *datasets;
    int dataset_count;
    FeatureSource *sources;
    int source_count;
    Pipeline *pipelines;
    int pipeline_count;

    // The distinct tasks of the plan in execution order, in which those that share their initial
    // set are adjacent.
    RunnableTask *tasks;
    int task_count;
} Experiment;

// The experiment borrows all members.
typedef struct [[gnu::designated_init]] {
    const ExperimentConfig *config;
    const char *data_directory;
    const char *output_directory;
    // Only for an estimate: synthetic images replace a standard data set that is absent.
    bool allows_placeholders;
} ExperimentRequest;

// Validates all that can be validated before the work starts. Writes nothing.
[[nodiscard]] Experiment *experiment_create(const ExperimentRequest *request, Error *error);
void experiment_destroy(Experiment *experiment);
DEFINE_CLEANUP(Experiment, experiment_destroy)

// Fixes the meaning of the precision "auto" for all processes of the run. Call it before any work.
[[nodiscard]] bool experiment_pin_precision(Experiment *experiment, Error *error);
