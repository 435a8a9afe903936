// The stored tasks of one or more runs, before they are arranged for tables.
#pragma once

#include "experiments/store/plan.h"
#include "experiments/store/record.h"

typedef struct [[gnu::designated_init]] {
    const char *directory;
    const Plan *plan;
} ReportedRun;

typedef struct {
    const ReportedRun *items;
    int item_count;
} ReportedRuns;

typedef struct {
    ExperimentTask task;
    TaskRecord *record;   // nullptr if the task is not finished
    const Json *strategy; // its canonical options; nullptr if the config lacks them
} ResultEntry;

// The tasks of one run, grid point and data set.
typedef struct {
    const ReportedRun *run;
    const PlanPoint *point;
    const char *dataset_label;
    Json *values; // the options that distinguish it, by column name
    ResultEntry *entries;
    int entry_count;
} ResultSource;

typedef struct {
    ResultSource *items;
    int item_count;
    AllocationList allocations;
} ResultSources;

// Reads the records. `sources` borrows from `runs`, and needs result_sources_deinit after a failure
// too.
[[nodiscard]] bool result_sources_read(ReportedRuns runs, ResultSources *sources, Error *error);
void result_sources_deinit(ResultSources *sources);

// Sources with equal keys share their tables.
Hash result_source_get_group_key(const ResultSource *source);
// The item of the config's `list` that has this label; or nullptr.
const Json *config_find_labeled_item(const Json *list, const char *label);
