#include "experiments/runner/rerun.h"

#include "core/base/hash_map.h"
#include "experiments/selection/round.h"
#include "experiments/store/outputs.h"
#include "experiments/store/record.h"

static constexpr char GENERATION_KIND[] = "generation";

static Hash compute_generation_key(const StrategyConfig *strategy) {
    return round_extend_key_by_strategy(store_create_key(GENERATION_KIND), strategy);
}

bool rerun_read_generation(const Store *store, const StrategyConfig *strategy, int *generation,
                           Error *error) {
    *generation = 0;
    return store_get_into(store, GENERATION_KIND, compute_generation_key(strategy), generation,
                          sizeof *generation, error) != STORE_FAILED;
}

Hash rerun_extend_key(Hash key, int generation) {
    return generation > 0 ? hash_number(hash_string(key, GENERATION_KIND), generation) : key;
}

bool rerun_mark_tasks(Experiment *experiment, const char *strategy_label, Error *error) {
    const Plan *plan = &experiment->plan;
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    // A distinct task may stand for tasks with other labels.
    HashMap keys = hash_map_create(plan->task_count, &allocations);
    Suggestion suggestion = {.input = strategy_label};
    bool has_exact_match = false;
    for (int index = 0; index < plan->task_count; index++) {
        has_exact_match |= string_equals(plan->tasks[index].strategy_label, strategy_label);
    }
    bool is_found = false;
    for (int index = 0; index < plan->task_count; index++) {
        const ExperimentTask *task = &plan->tasks[index];
        suggestion_add_candidate(&suggestion, task->strategy_label);
        if (has_exact_match ? string_equals(task->strategy_label, strategy_label)
                            : task_has_strategy_label(task, strategy_label)) {
            hash_map_add(&keys, task->key, index);
            is_found = true;
        }
    }
    if (!is_found) {
        return error_set_invalid_input(
            error, "%s: the config has no strategy \"%s\"; the nearest is \"%s\"",
            PARAMETER_NAME("rerun"), strategy_label, suggestion.nearest_name);
    }
    for (int index = 0; index < experiment->task_count; index++) {
        RunnableTask *runnable = &experiment->tasks[index];
        runnable->is_rerun |= hash_map_find(&keys, runnable->task->key) >= 0;
    }
    return true;
}

// The generation is written first, so that a task without a record never finds its earlier steps.
static bool discard_task(const Store *store, RunnableTask *runnable, HashMap *written_keys,
                         Error *error) {
    runnable->generation++;
    Hash key = compute_generation_key(runnable->strategy);
    if (hash_map_find(written_keys, key) < 0) {
        hash_map_add(written_keys, key, 0);
        ByteView content = {.data = &runnable->generation, .size = sizeof runnable->generation};
        if (!store_put(store, GENERATION_KIND, key, content, error)) {
            return false;
        }
    }
    runnable->is_rerun = false;
    return store_remove(store, TASK_RECORD_KIND, runnable->task->key, error);
}

bool rerun_discard_marked_tasks(Experiment *experiment, Error *error) {
    if (!outputs_archive(experiment->output_directory, experiment->plan.config,
                         "a strategy is recomputed", error)) {
        return false;
    }
    outputs_remove(experiment->output_directory);
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    HashMap written_keys = hash_map_create(experiment->task_count, &allocations);
    for (int index = 0; index < experiment->task_count; index++) {
        RunnableTask *runnable = &experiment->tasks[index];
        if (runnable->is_rerun &&
            !discard_task(&experiment->store, runnable, &written_keys, error)) {
            return false;
        }
    }
    return true;
}
