// The tasks of an experiment: one for each grid point, data set, strategy, budget and seed. The
// plan is stored as plan.json in the output directory, so that a report needs neither a config nor
// a data set.
#pragma once

#include "core/base/memory.h"
#include "core/formats/json.h"

// Files and messages call a task a "cell".
typedef struct [[gnu::designated_init]] {
    const char *dataset_label;
    const char *strategy_label;
    int initial_count;
    int query_count; // labels added in each round; negative in a removal study
    int round_count;
    int seed;
    Hash key; // of the task's record; grid points that do not differ for a task share it
    const Json *grid_values; // by column name; nullptr without a grid
} ExperimentTask;

// Adds "dataset", "strategy", "initial", "query" and the grid values, which all seeds of a series
// share.
void task_add_series_keys(const ExperimentTask *task, Json *object);
// Whether the task's label is `strategy_label`, alone or followed by the name of an embedding.
bool task_has_strategy_label(const ExperimentTask *task, const char *strategy_label);

typedef struct {
    const char *dataset_label;
    const char *const *names;
    int class_count;
} DatasetClasses;

// The tasks of each point follow those of the previous one.
typedef struct [[gnu::designated_init]] {
    Json *values; // nullptr without a grid
    Json *config; // canonical, without a grid
    int task_count;
} PlanPoint;

typedef struct {
    Json *config;      // canonical
    PlanPoint *points; // exactly one without a grid
    int point_count;
    DatasetClasses *dataset_classes;
    int dataset_count;
    ExperimentTask *tasks; // in the order of results.csv: the seed varies fastest
    int task_count;
    AllocationList allocations; // owns the arrays, and the strings that are not borrowed
} Plan;

// Accepts {}.
void plan_deinit(Plan *plan);

// Fails if plan.json is absent, damaged, unreadable or of a newer format.
[[nodiscard]] bool plan_read(const char *output_directory, Plan *plan, Error *error);
// The same, but succeeds with a plan of {} if plan.json is absent or damaged.
[[nodiscard]] bool plan_read_if_valid(const char *output_directory, Plan *plan, Error *error);
// Whether each task of `other` is in `plan`.
bool plan_includes_tasks(const Plan *plan, const Plan *other);
// Writes plan.json and config.json. Results that `plan` does not include are first copied to a
// directory under earlier/. The caller creates the directory and holds its file_lock.
[[nodiscard]] bool plan_write(const char *output_directory, const Plan *plan, Error *error);
// Reads plan.json, to which another run may have added tasks since plan_write. Fails if it lacks a
// task of `plan`.
[[nodiscard]] bool plan_read_current(const char *output_directory, const Plan *plan,
                                     Plan *current_plan, Error *error);

typedef struct {
    char text[48];
} BudgetName;

// "100+100", "0+10x5", or in a removal study "1000-50".
BudgetName format_budget_name(int initial_count, int query_count, int round_count);
BudgetName task_get_budget_name(const ExperimentTask *task);
