#include "experiments/runner/schedule.h"

#include "core/base/hash_map.h"
#include "experiments/store/record.h"

const char *const STAGE_NAMES[STAGE_COUNT] = {
    [STAGE_ALL] = "all",
    [STAGE_EMBEDDINGS] = "embeddings",
    [STAGE_STARTS] = "starts",
    [STAGE_TASKS] = "cells",
};

bool tasks_are_in_same_group(const RunnableTask *left, const RunnableTask *right) {
    return left->pipeline == right->pipeline && left->task->seed == right->task->seed &&
           left->task->initial_count == right->task->initial_count;
}

Hash task_get_initial_network_key(const RunnableTask *runnable) {
    Hash key = hash_number(runnable->pipeline->network_key, runnable->task->seed);
    return hash_number(key, runnable->task->initial_count);
}

bool task_shares_selections(const RunnableTask *runnable) {
    // A strategy without inputs is faster than a file.
    unsigned inputs = strategy_config_get_inputs(runnable->strategy);
    return runnable->pipeline->source->learner_count > 1 && inputs != 0 &&
           !(inputs & (INPUTS_FROM_LEARNER | INPUT_EXTERNAL_PROGRAM));
}

void task_list_deinit(TaskList *list) {
    free(list->tasks);
    *list = (TaskList){};
}

TaskList task_list_get_group(TaskList list, int first_index) {
    TaskList group = {.tasks = &list.tasks[first_index], .task_count = 1};
    while (first_index + group.task_count < list.task_count &&
           tasks_are_in_same_group(&group.tasks[0], &group.tasks[group.task_count])) {
        group.task_count++;
    }
    return group;
}

unsigned task_list_get_inputs(TaskList list) {
    unsigned inputs = 0;
    for (int index = 0; index < list.task_count; index++) {
        inputs |= pipeline_get_inputs(list.tasks[index].pipeline, list.tasks[index].strategy);
    }
    return inputs;
}

bool schedule_needs_thumbnails(const RunnableTask *runnable) {
    const GridPoint *point = runnable->point;
    return point->report.is_gallery_enabled && runnable->task->seed == point->seeds[0];
}

static bool check_task_finished(const Experiment *experiment, const RunnableTask *runnable,
                                bool *is_finished, Error *error) {
    const ExperimentTask *task = runnable->task;
    *is_finished = false;
    if (runnable->is_rerun || strategy_config_runs_program(runnable->strategy)) {
        return true;
    }
    // The gallery may be requested after the task has run without thumbnails.
    bool selects_images = task->round_count > 0 && task->query_count != 0;
    if (runnable->point->report.is_gallery_requested && selects_images &&
        schedule_needs_thumbnails(runnable)) {
        OWNED(TaskRecord) *record = nullptr;
        if (!task_record_read(&experiment->store, task->key, &record, error)) {
            return false;
        }
        *is_finished = record && record->thumbnail_count > 0;
        return true;
    }
    // Verifies the checksum without parsing the record.
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile item = {};
    StoreLookup lookup = store_get(&experiment->store, TASK_RECORD_KIND, task->key, &item, error);
    *is_finished = lookup == STORE_FOUND;
    return lookup != STORE_FAILED;
}

// Tasks with equal keys form one unit of work of `stage`, which is not STAGE_TASKS.
static Hash get_work_unit_key(const RunnableTask *runnable, Stage stage) {
    if (stage == STAGE_EMBEDDINGS) {
        return hash_json((Hash){}, runnable->pipeline->source->context.embedding->json);
    }
    return task_get_initial_network_key(runnable);
}

// For each of `experiment->tasks`, the number of its unit of work in `stage`. Shard I of N has the
// units whose number is I modulo N. The caller frees the result.
static int *number_work_units(const Experiment *experiment, Stage stage) {
    int *numbers = NEW(int, experiment->task_count);
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    HashMap unit_numbers = hash_map_create(experiment->task_count, &allocations);
    int unit_count = 0;
    for (int index = 0; index < experiment->task_count; index++) {
        const RunnableTask *task = &experiment->tasks[index];
        if (stage == STAGE_TASKS) {
            // The seeds of a strategy are adjacent in the plan, so an expensive or newly added
            // strategy is spread over all shards.
            numbers[index] = task->distinct_index;
        } else {
            numbers[index] =
                *hash_map_add(&unit_numbers, get_work_unit_key(task, stage), unit_count);
            unit_count += numbers[index] == unit_count;
        }
    }
    return numbers;
}

bool schedule_list_pending_tasks(const Experiment *experiment, Shard shard, TaskList *pending,
                                 Error *error) {
    *pending = (TaskList){};
    AUTO_FREE int *unit_numbers = number_work_units(experiment, shard.stage);
    AUTO_FREE RunnableTask *tasks = NEW(RunnableTask, experiment->task_count);
    int task_count = 0;
    for (int index = 0; index < experiment->task_count; index++) {
        if (unit_numbers[index] % shard.count != shard.index) {
            continue;
        }
        bool is_finished;
        if (!check_task_finished(experiment, &experiment->tasks[index], &is_finished, error)) {
            return false;
        }
        if (!is_finished) {
            tasks[task_count++] = experiment->tasks[index];
        }
    }
    *pending = (TaskList){.tasks = TAKE(tasks), .task_count = task_count};
    return true;
}

static bool has_pending_work(const Experiment *experiment, Stage stage) {
    for (int index = 0; index < experiment->task_count; index++) {
        const RunnableTask *task = &experiment->tasks[index];
        unsigned inputs = pipeline_get_inputs(task->pipeline, task->strategy);
        if (stage == STAGE_EMBEDDINGS && !(inputs & INPUTS_FROM_EMBEDDER)) {
            continue;
        }
        // An unreadable record counts as pending, so that the worker of its shard reports it.
        bool is_finished;
        Error ignored_error;
        if (!check_task_finished(experiment, task, &is_finished, &ignored_error) || !is_finished) {
            return true;
        }
    }
    return false;
}

int schedule_get_max_shard_count(const Experiment *experiment, Stage stage) {
    if (!has_pending_work(experiment, stage)) {
        return 0;
    }
    AUTO_FREE int *unit_numbers = number_work_units(experiment, stage);
    int max_number = 0;
    for (int index = 0; index < experiment->task_count; index++) {
        max_number = MAX(max_number, unit_numbers[index]);
    }
    return max_number + 1;
}
