// Divides an experiment's tasks into stages, shards and groups.
#pragma once

#include "experiments/runner/experiment.h"

// Parallel workers run the last three stages in order, so that none repeats shared work.
typedef enum : int {
    STAGE_ALL,        // all work; a shard has whole groups
    STAGE_EMBEDDINGS, // only the embeddings; a shard has whole embedding configs
    STAGE_STARTS,     // only clusterings, initial networks and first selections; by group
    STAGE_TASKS,      // all remaining work; a shard has single tasks
} Stage;

constexpr int STAGE_COUNT = 4;
extern const char *const STAGE_NAMES[STAGE_COUNT];
// STAGE_NAMES, as the choices of an option.
#define STAGE_CHOICES "all|embeddings|starts|cells"

// {.stage = STAGE_ALL, .index = 0, .count = 1} is the whole experiment.
typedef struct {
    Stage stage;
    int index;
    int count;
} Shard;

// The tasks of a group have the same pipeline, seed and initial set, and so share their initial
// model.
bool tasks_are_in_same_group(const RunnableTask *left, const RunnableTask *right);

// Equal for the tasks that share their initial network, which includes groups that differ only in
// their embedding.
Hash task_get_initial_network_key(const RunnableTask *runnable);

// Whether tasks with other learners make the same selections, which are then always stored.
bool task_shares_selections(const RunnableTask *runnable);

// Tasks in execution order.
typedef struct {
    RunnableTask *tasks;
    int task_count;
} TaskList;

void task_list_deinit(TaskList *list);
// The group that starts at `first_index`. The result borrows from `list`.
TaskList task_list_get_group(TaskList list, int first_index);
// The StrategyInput flags of all strategies and of the learner.
unsigned task_list_get_inputs(TaskList list);

// Lists the tasks of `shard` that have no usable record. That includes every task that runs an
// external program, because the program's dependencies are unknown.
[[nodiscard]] bool schedule_list_pending_tasks(const Experiment *experiment, Shard shard,
                                               TaskList *pending, Error *error);
// The number of shards of `stage` that can have work; 0 if no pending task needs the stage.
int schedule_get_max_shard_count(const Experiment *experiment, Stage stage);
// Whether the task's record holds thumbnails: those of the first seed do, if the gallery is
// enabled.
bool schedule_needs_thumbnails(const RunnableTask *runnable);
