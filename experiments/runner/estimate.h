// The pending work of a run, and its cost on this machine.
#pragma once

#include "experiments/runner/experiment.h"

// The pending seeds of one grid point, data set, budget and strategy.
typedef struct {
    char *name; // as in "cifar10, 100+100: margin"
    int task_count;
    double seconds;
} SeriesEstimate;

typedef struct {
    int task_count;
    int finished_task_count;
    int training_count;
    int images_to_embed_count;
    double shared_seconds; // of embeddings, clusterings, initial models, start-up and the report
    double total_seconds;
    double memory_bytes;
    SeriesEstimate *series;
    int series_count;
} RunEstimate;

// Times a few steps of each network, and the other work on samples of the pool. Writes nothing.
[[nodiscard]] RunEstimate *run_estimate_create(Experiment *experiment, Error *error);
void run_estimate_destroy(RunEstimate *estimate);
DEFINE_CLEANUP(RunEstimate, run_estimate_destroy)

Json *run_estimate_to_json(const RunEstimate *estimate);
