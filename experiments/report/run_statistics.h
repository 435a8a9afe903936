// The machines that computed a run, and the time of its work: the content of run.json.
#pragma once

#include "experiments/report/results.h"

typedef struct {
    const char *strategy_label; // borrowed from the plan; nullptr for the initial sets
    bool has_model;             // whether any training and testing is attributed to this entry
    double training_seconds;
    double testing_seconds;
    double selection_seconds;
} WorkDurations;

// A model or a selection that several tasks share is counted once: for the first task that uses it.
typedef struct {
    int task_count;
    int finished_task_count;
    Machine *machines; // distinct
    int machine_count;
    WorkDurations initial_sets;
    WorkDurations *strategies; // those with a finished task
    int strategy_count;
} RunStatistics;

RunStatistics run_statistics_init(const Results *results);
void run_statistics_deinit(RunStatistics *statistics);
Json *run_statistics_to_json(const RunStatistics *statistics);

// The `finished_task_count` in the run.json of `output_directory`; 0 if it cannot be read.
int run_statistics_read_finished_count(const char *output_directory);
