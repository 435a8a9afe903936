#include "experiments/runner/runner.h"

#include "core/base/context.h"
#include "core/base/progress.h"
#include "experiments/config/grid.h"
#include "experiments/runner/task.h"
#include "experiments/store/outputs.h"
#include "experiments/store/record.h"

// Between the log lines of tasks with an inexpensive learner.
static constexpr double MIN_LOG_INTERVAL_SECONDS = 2;

typedef struct {
    Experiment *experiment;
    Stage stage;
    int task_count;
    int started_count;
    double last_log_seconds;

    // The pool of the current feature source and seed, which consecutive groups share.
    Pipeline *pipeline;
    Subset subset;
    FeatureProvider *provider;
} Runner;

static void release_pool(Runner *runner) {
    feature_provider_destroy(TAKE(runner->provider));
    subset_deinit(&runner->subset);
    runner->subset = (Subset){};
}

// Keeps only one network and one embedding in memory.
static bool switch_pool(Runner *runner, Pipeline *pipeline, int seed, Error *error) {
    Pipeline *previous = runner->pipeline;
    runner->pipeline = pipeline;
    if (previous && previous != pipeline) {
        trainer_clear(&previous->trainer);
    }
    bool is_same_source = previous && previous->source == pipeline->source;
    if (is_same_source && runner->provider->seed == (uint64_t)seed) {
        return true;
    }
    release_pool(runner);
    if (previous && !is_same_source) {
        dataset_context_clear(&previous->source->context);
    }
    if (!pipeline_draw_subset(pipeline, seed, &runner->subset, error)) {
        return false;
    }
    runner->provider = feature_provider_create_for_images((ImageProviderRequest){
        .dataset_context = &pipeline->source->context,
        .subset = runner->subset,
        .class_count = pipeline_get_dataset(pipeline)->class_count,
        .seed = (uint64_t)seed,
    });
    return true;
}

// Runs before any training, so that an invalid embedding fails the run early.
static bool compute_shared_inputs(Runner *runner, TaskList group, Error *error) {
    unsigned inputs = task_list_get_inputs(group);
    Matrix unused;
    if ((inputs & INPUTS_FROM_EMBEDDER) &&
        !feature_provider_get_embedding(runner->provider, &unused, error)) {
        return false;
    }
    Pipeline *pipeline = runner->pipeline;
    if ((pipeline_get_learner(pipeline)->required_inputs & INPUT_EMBEDDING) &&
        !dataset_context_get_embedding(&pipeline->source->context, SPLIT_TEST,
                                       runner->subset.test_ids, runner->subset.test_count, &unused,
                                       error)) {
        return false;
    }
    if ((inputs & INPUT_MEMBERSHIPS) && runner->stage == STAGE_STARTS) {
        return feature_provider_get_memberships(runner->provider, &unused, error);
    }
    return true;
}

static void log_task_start(Runner *runner, const ExperimentTask *task) {
    runner->started_count++;
    double now_seconds = clock_get_seconds();
    if (!pipeline_get_learner(runner->pipeline)->is_expensive &&
        now_seconds - runner->last_log_seconds < MIN_LOG_INTERVAL_SECONDS) {
        return;
    }
    runner->last_log_seconds = now_seconds;
    AUTO_FREE char *label = grid_format_label(task->strategy_label, task->grid_values);
    log_info("[%d/%d] %s, %s, seed %d: %s", runner->started_count, runner->task_count,
             task->dataset_label, task_get_budget_name(task).text, task->seed, label);
}

// Hashes the selected images of all rounds. The hash is {} if the task has no record.
static bool hash_stored_selections(const Store *store, const ExperimentTask *task, Hash *hash,
                                   Error *error) {
    *hash = (Hash){};
    OWNED(TaskRecord) *record = nullptr;
    if (!task_record_read(store, task->key, &record, error)) {
        return false;
    }
    for (int index = 0; record && index < record->round_count; index++) {
        OWNED(Json) *images = image_list_to_json(record->rounds[index].selected_images);
        *hash = hash_json(*hash, images);
    }
    return true;
}

// The task replaces its record under the same key, so the report of the old record is archived if
// the program now selects other images.
static bool run_external_task(const Experiment *experiment, const TaskRequest *request,
                              Error *error) {
    const ExperimentTask *task = request->runnable->task;
    Hash previous_hash;
    if (!hash_stored_selections(&experiment->store, task, &previous_hash, error)) {
        return false;
    }
    if (!task_run(request, error)) {
        return false;
    }
    if (hash_equals(previous_hash, (Hash){})) {
        return true;
    }
    Hash current_hash;
    if (!hash_stored_selections(&experiment->store, task, &current_hash, error)) {
        return false;
    }
    if (hash_equals(current_hash, previous_hash)) {
        return true;
    }
    return outputs_archive(experiment->output_directory, experiment->plan.config,
                           "the external strategy now selects other images", error);
}

static bool run_task_stage(const Runner *runner, const TaskRequest *request, Error *error) {
    if (runner->stage == STAGE_STARTS) {
        return task_run_initial_steps(request, error);
    }
    if (strategy_config_runs_program(request->runnable->strategy)) {
        return run_external_task(runner->experiment, request, error);
    }
    return task_run(request, error);
}

static bool run_group(Runner *runner, TaskList group, Error *error) {
    const RunnableTask *first = &group.tasks[0];
    if (!switch_pool(runner, first->pipeline, first->task->seed, error)) {
        return false;
    }
    if (!compute_shared_inputs(runner, group, error)) {
        return false;
    }
    if (runner->stage == STAGE_EMBEDDINGS) {
        return true;
    }
    Oracle oracle = {
        .dataset = pipeline_get_dataset(runner->pipeline),
        .trainer = &runner->pipeline->trainer,
        .provider = runner->provider,
    };
    OWNED(LearnerState) *initial_state =
        oracle_label_initial_rows(&oracle, first->task->initial_count, error);
    if (!initial_state) {
        return false;
    }
    initial_state->should_store_model = true;
    for (int index = 0; index < group.task_count; index++) {
        if (!context_check_not_canceled(error)) {
            return false;
        }
        const ExperimentTask *task = group.tasks[index].task;
        log_task_start(runner, task);
        TaskRequest request = {
            .runnable = &group.tasks[index],
            .oracle = &oracle,
            .initial_state = initial_state,
            .records_thumbnails = schedule_needs_thumbnails(&group.tasks[index]),
        };
        if (!run_task_stage(runner, &request, error)) {
            AUTO_FREE char *label = grid_format_label(task->strategy_label, task->grid_values);
            return error_add_context(error, "%s, seed %d", label, task->seed);
        }
    }
    learner_state_remove_checkpoint(initial_state);
    return true;
}

bool experiment_run_shard(Experiment *experiment, Shard shard, Error *error) {
    [[gnu::cleanup(task_list_deinit)]] TaskList pending = {};
    if (!schedule_list_pending_tasks(experiment, shard, &pending, error)) {
        return false;
    }
    if (!file_create_directory(experiment->store.directory, error)) {
        return false;
    }
    if (!experiment_pin_precision(experiment, error)) {
        return false;
    }
    store_remove_stale_files(&experiment->store);

    [[gnu::cleanup(release_pool)]] Runner runner = {
        .experiment = experiment,
        .stage = shard.stage,
        .task_count = pending.task_count,
    };
    int first_index = 0;
    while (first_index < pending.task_count) {
        TaskList group = task_list_get_group(pending, first_index);
        if (!context_check_not_canceled(error) || !run_group(&runner, group, error)) {
            return false;
        }
        first_index += group.task_count;
    }
    return true;
}
