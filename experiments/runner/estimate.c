#include "experiments/runner/estimate.h"

#include <math.h>

#include "core/base/context.h"
#include "core/base/hash_map.h"
#include "core/base/progress.h"
#include "experiments/config/grid.h"
#include "experiments/runner/embedding_speed.h"
#include "experiments/runner/pilot.h"
#include "experiments/runner/schedule.h"
#include "experiments/selection/round.h"

// Rough constants for what is not measured.
static constexpr double PROGRAM_BYTES = 60e6;
static constexpr double SECONDS_PER_RECORD = 1e-3;
static constexpr double REPORT_SECONDS = 0.2;

// The time for the pilot's largest samples, which all series divide, and the limits for each.
static constexpr double PILOT_SECONDS = 30;
static constexpr double MIN_SAMPLE_SECONDS = 0.02;
static constexpr double MAX_SAMPLE_SECONDS = 3;
// A selection that takes a smaller fraction of its task's trainings needs no accurate estimate.
static constexpr double NEGLIGIBLE_FRACTION = 0.03;

// The cost of one task, which is the same for all seeds of a series.
typedef struct {
    double selection_seconds;
    double learner_seconds; // of all that depends on the selections
    double initial_model_seconds;
    double pool_inference_seconds;
    int training_count;
} TaskCost;

typedef struct {
    Experiment *experiment;
    RunEstimate *estimate;
    AllocationList allocations;
    double max_sample_seconds;
    HashMap counted_work;   // the keys of shared work that is stored, or has been counted
    HashMap series_indices; // into `estimate->series` and `task_costs`
    TaskCost *task_costs;
    HashMap timed_pipelines; // by network key: the index of the pipeline that was timed
    HashMap image_masks;     // by embedder: an index into `is_embedded`
    bool **is_embedded;      // [mask][image id]
    int mask_count;

    // Of the current feature source. The sizes are the same for all seeds.
    Pilot *pilot;
    int pool_count;
    int test_count;
} Estimator;

static void estimator_deinit(Estimator *estimator) {
    pilot_destroy(estimator->pilot);
    allocation_list_deinit(&estimator->allocations);
}

// Returns whether the work is new.
static bool claim_work(Estimator *estimator, Hash key) {
    if (hash_map_find(&estimator->counted_work, key) >= 0) {
        return false;
    }
    hash_map_add(&estimator->counted_work, key, 0);
    return true;
}

static Hash get_pool_key(const Estimator *estimator, const RunnableTask *runnable) {
    ptrdiff_t source_index = runnable->pipeline->source - estimator->experiment->sources;
    return hash_number(hash_number((Hash){}, source_index), runnable->task->seed);
}

static Hash extend_key_by_budget(Hash key, const ExperimentTask *task) {
    return hash_string(key, task_get_budget_name(task).text);
}

static Hash get_series_key(const RunnableTask *runnable) {
    const void *pointers[] = {runnable->pipeline, runnable->strategy};
    Hash key = hash_bytes((Hash){}, (const void *)pointers, sizeof pointers);
    return extend_key_by_budget(key, runnable->task);
}

static int get_evaluated_count(const Estimator *estimator, const RunnableTask *runnable) {
    if (!runnable->is_evaluated) {
        return 0;
    }
    bool tests_on_pool =
        pipeline_get_learner(runnable->pipeline)->tests_on_pool || estimator->test_count == 0;
    return tests_on_pool ? estimator->pool_count : estimator->test_count;
}

// Pipelines that differ only in their embedding share one measurement.
static const Trainer *get_timed_trainer(Estimator *estimator, Pipeline *pipeline, Error *error) {
    Pipeline *pipelines = estimator->experiment->pipelines;
    int index = hash_map_find(&estimator->timed_pipelines, pipeline->network_key);
    if (index >= 0) {
        return &pipelines[index].trainer;
    }
    hash_map_add(&estimator->timed_pipelines, pipeline->network_key, (int)(pipeline - pipelines));
    return trainer_measure_speed(&pipeline->trainer, error) ? &pipeline->trainer : nullptr;
}

// Whether a strategy with these inputs reads the model of the current labeled set.
static bool reads_model(unsigned inputs) {
    return inputs & INPUTS_FROM_LEARNER & ~INPUT_FIT_PREDICT;
}

// The cost of an expensive learner, from its measured speed; `selection_seconds` stays 0.
static TaskCost estimate_network_cost(const Estimator *estimator, const RunnableTask *runnable,
                                      const Trainer *trainer) {
    const ExperimentTask *task = runnable->task;
    double inference_rate = trainer_estimate_cost(trainer, 0).inference_images_per_second;
    double testing_seconds = get_evaluated_count(estimator, runnable) / inference_rate;
    TaskCost cost = {.pool_inference_seconds = estimator->pool_count / inference_rate};
    bool uses_learner = reads_model(strategy_config_get_inputs(runnable->strategy));
    for (int round_number = 0; round_number <= task->round_count; round_number++) {
        int labeled_count = task->initial_count + round_number * task->query_count;
        if (labeled_count <= 0) {
            continue;
        }
        double training_seconds = trainer_estimate_cost(trainer, labeled_count).training_seconds;
        if (round_number == 0) {
            cost.initial_model_seconds = training_seconds + testing_seconds;
        } else if (runnable->is_evaluated || (uses_learner && round_number < task->round_count)) {
            cost.learner_seconds += training_seconds + testing_seconds;
        }
        if (round_number == task->round_count) {
            continue;
        }
        // The group shares the first round's inference on the pool.
        if (uses_learner && round_number > 0) {
            cost.learner_seconds += cost.pool_inference_seconds;
        }
        SelectionWorkload workload = {.labeled_count = labeled_count, .budget = task->query_count};
        cost.learner_seconds +=
            strategy_config_count_trainings(runnable->strategy, workload) * training_seconds;
    }
    return cost;
}

static bool estimate_task_cost(Estimator *estimator, const RunnableTask *runnable, TaskCost *cost,
                               Error *error) {
    *cost = (TaskCost){};
    bool is_expensive = pipeline_get_learner(runnable->pipeline)->is_expensive;
    if (is_expensive) {
        const Trainer *trainer = get_timed_trainer(estimator, runnable->pipeline, error);
        if (!trainer) {
            return false;
        }
        *cost = estimate_network_cost(estimator, runnable, trainer);
    }
    PilotLimits limits = {
        .max_seconds = estimator->max_sample_seconds,
        .negligible_seconds = NEGLIGIBLE_FRACTION * cost->learner_seconds,
    };
    TaskTiming timing;
    if (!pilot_time_task(estimator->pilot, runnable, limits, &timing, error)) {
        return false;
    }
    const ExperimentTask *task = runnable->task;
    cost->selection_seconds = timing.selection_seconds;
    cost->training_count = runnable->is_evaluated && task->initial_count + task->query_count > 0
                               ? task->round_count
                               : 0;
    if (!is_expensive) {
        // Such a learner's scores are not stored, so each task also evaluates the initial model.
        double testing_seconds =
            get_evaluated_count(estimator, runnable) * timing.inference_seconds_per_row;
        cost->initial_model_seconds = timing.initial_training_seconds;
        cost->learner_seconds = timing.training_seconds + (task->round_count + 1) * testing_seconds;
    }
    return true;
}

// Returns the index of the task's series, or -1 after a failure.
static int find_or_add_series(Estimator *estimator, const RunnableTask *runnable, Error *error) {
    RunEstimate *estimate = estimator->estimate;
    int index =
        *hash_map_add(&estimator->series_indices, get_series_key(runnable), estimate->series_count);
    if (index < estimate->series_count) {
        return index;
    }
    const ExperimentTask *task = runnable->task;
    AUTO_FREE char *label = grid_format_label(task->strategy_label, task->grid_values);
    GROW_ARRAY(estimate->series, estimate->series_count);
    estimate->series[estimate->series_count++] = (SeriesEstimate){
        .name = string_format("%s, %s: %s", task->dataset_label, task_get_budget_name(task).text,
                              label),
    };
    return estimate_task_cost(estimator, runnable, &estimator->task_costs[index], error) ? index
                                                                                         : -1;
}

static void add_task(Estimator *estimator, const RunnableTask *runnable, int series_index) {
    const TaskCost *cost = &estimator->task_costs[series_index];
    Hash selection_key = extend_key_by_budget(
        round_extend_key_by_strategy(get_pool_key(estimator, runnable), runnable->strategy),
        runnable->task);
    bool selects = !task_shares_selections(runnable) || claim_work(estimator, selection_key);
    double seconds =
        SECONDS_PER_RECORD + cost->learner_seconds + (selects ? cost->selection_seconds : 0);
    RunEstimate *estimate = estimator->estimate;
    estimate->series[series_index].task_count++;
    estimate->series[series_index].seconds += seconds;
    estimate->total_seconds += seconds;
    estimate->training_count += cost->training_count;
}

static void add_initial_model(Estimator *estimator, TaskList group, const TaskCost *cost) {
    const RunnableTask *first = &group.tasks[0];
    bool uses_learner = reads_model(task_list_get_inputs(group));
    if (first->task->initial_count == 0 || !(first->is_evaluated || uses_learner)) {
        return;
    }
    if (uses_learner) {
        estimator->estimate->shared_seconds += cost->pool_inference_seconds;
    }
    // Only an expensive model is stored for other groups.
    if (!pipeline_get_learner(first->pipeline)->is_expensive ||
        claim_work(estimator, task_get_initial_network_key(first))) {
        estimator->estimate->shared_seconds += cost->initial_model_seconds;
        estimator->estimate->training_count++;
    }
}

static bool add_group(Estimator *estimator, TaskList group, Error *error) {
    for (int index = 0; index < group.task_count; index++) {
        int series_index = find_or_add_series(estimator, &group.tasks[index], error);
        if (series_index < 0) {
            return false;
        }
        add_task(estimator, &group.tasks[index], series_index);
        if (index == 0) {
            add_initial_model(estimator, group, &estimator->task_costs[series_index]);
        }
    }
    return true;
}

// The images that the tasks of one feature source embed.
typedef struct {
    bool *is_embedded; // for each image id, by this or an earlier source with the same embedder
    int *new_ids;
    int new_count;
    double load_count; // with repetitions, as for a method whose rows are not cached
    Hash latest_ids[SPLIT_COUNT];
} EmbeddedImages;

static void add_embedded_images(EmbeddedImages *images, Split split, const int *ids, int id_count) {
    // The latest rows of each split stay in memory.
    Hash hash = hash_bytes((Hash){}, ids, id_count * sizeof *ids);
    if (hash_equals(hash, images->latest_ids[split])) {
        return;
    }
    images->latest_ids[split] = hash;
    images->load_count += id_count;
    for (int index = 0; index < id_count; index++) {
        if (!images->is_embedded[ids[index]]) {
            images->is_embedded[ids[index]] = true;
            images->new_ids[images->new_count++] = ids[index];
        }
    }
}

static bool list_embedded_images(TaskList tasks, EmbeddedImages *images, Error *error) {
    for (int index = 0; index < tasks.task_count;) {
        TaskList group = task_list_get_group(tasks, index);
        index += group.task_count;
        if (!(task_list_get_inputs(group) & INPUTS_FROM_EMBEDDER)) {
            continue;
        }
        const Pipeline *pipeline = group.tasks[0].pipeline;
        [[gnu::cleanup(subset_deinit)]] Subset subset = {};
        if (!pipeline_draw_subset(pipeline, group.tasks[0].task->seed, &subset, error)) {
            return false;
        }
        add_embedded_images(images, SPLIT_POOL, subset.pool_ids, subset.pool_count);
        if (pipeline_get_learner(pipeline)->required_inputs & INPUT_EMBEDDING) {
            add_embedded_images(images, SPLIT_TEST, subset.test_ids, subset.test_count);
        }
    }
    return true;
}

static bool add_embedding_work(Estimator *estimator, TaskList tasks, Embedder *embedder,
                               Error *error) {
    const FeatureSource *source = tasks.tasks[0].pipeline->source;
    int image_count = source->context.images->image_count;
    Hash key = hash_join(embedder->key, source->entry->fingerprint);
    int mask_index = *hash_map_add(&estimator->image_masks, key, estimator->mask_count);
    bool is_new_embedder = mask_index == estimator->mask_count;
    if (is_new_embedder) {
        estimator->is_embedded[estimator->mask_count++] =
            ALLOCATION_LIST_NEW(&estimator->allocations, bool, image_count);
    }
    AUTO_FREE int *new_ids = NEW(int, image_count);
    EmbeddedImages images = {.is_embedded = estimator->is_embedded[mask_index], .new_ids = new_ids};
    int missing_count;
    if (!list_embedded_images(tasks, &images, error) ||
        !embedder_count_uncached_images(embedder, new_ids, images.new_count, &missing_count,
                                        error)) {
        return false;
    }
    double computed_count = embedder->method->count_macs ? missing_count : images.load_count;
    if (computed_count == 0) {
        return true;
    }
    Subset split = source->entry->split;
    EmbeddingSpeed speed;
    if (!embedding_measure_speed(embedder,
                                 (ImageIds){.ids = split.pool_ids, .count = split.pool_count},
                                 &speed, error)) {
        return false;
    }
    estimator->estimate->images_to_embed_count += missing_count;
    estimator->estimate->shared_seconds +=
        computed_count * speed.seconds_per_image + (is_new_embedder ? speed.setup_seconds : 0);
    return true;
}

static bool uses_memberships(const RunnableTask *runnable) {
    return pipeline_get_inputs(runnable->pipeline, runnable->strategy) & INPUT_MEMBERSHIPS;
}

static bool add_clustering_work(Estimator *estimator, TaskList tasks, Error *error) {
    int clustering_count = 0;
    for (int index = 0; index < tasks.task_count; index++) {
        const RunnableTask *runnable = &tasks.tasks[index];
        clustering_count +=
            uses_memberships(runnable) && claim_work(estimator, get_pool_key(estimator, runnable));
    }
    double seconds = 0;
    PilotLimits limits = {.max_seconds = MAX_SAMPLE_SECONDS};
    if (clustering_count > 0 && !pilot_time_clustering(estimator->pilot, limits, &seconds, error)) {
        return false;
    }
    estimator->estimate->shared_seconds += clustering_count * seconds;
    return true;
}

static bool update_memory_estimate(Estimator *estimator, TaskList group, int embedding_dimension,
                                   Error *error) {
    Pipeline *pipeline = group.tasks[0].pipeline;
    const Trainer *trainer = get_timed_trainer(estimator, pipeline, error);
    if (!trainer) {
        return false;
    }
    LearnerCost cost = trainer_estimate_cost(trainer, 0);
    double bytes = PROGRAM_BYTES + (double)cost.memory_bytes;
    const ImageSet *images = pipeline->source->context.images;
    if (!image_set_is_file_backed(images)) {
        bytes += (double)images->image_count * images->image_size * images->image_size *
                 images->channel_count;
    }
    // The factor 2 allows for a working copy of each matrix.
    if (task_list_get_inputs(group) & INPUTS_FROM_LEARNER) {
        bytes += 2.0 * estimator->pool_count * cost.learned_feature_count * sizeof(float);
    }
    int row_count = estimator->pool_count + estimator->test_count;
    bytes += 2.0 * row_count * embedding_dimension * sizeof(float);
    estimator->estimate->memory_bytes = fmax(estimator->estimate->memory_bytes, bytes);
    return true;
}

static bool switch_source(Estimator *estimator, const RunnableTask *first, bool uses_embedding,
                          Error *error) {
    [[gnu::cleanup(subset_deinit)]] Subset subset = {};
    if (!pipeline_draw_subset(first->pipeline, first->task->seed, &subset, error)) {
        return false;
    }
    estimator->pool_count = subset.pool_count;
    estimator->test_count = subset.test_count;
    pilot_destroy(estimator->pilot);
    estimator->pilot = pilot_create(first->pipeline, first->task->seed, uses_embedding, error);
    return estimator->pilot != nullptr;
}

// `tasks` have one feature source.
static bool add_source_work(Estimator *estimator, TaskList tasks, Error *error) {
    DatasetContext *context = &tasks.tasks[0].pipeline->source->context;
    bool uses_embedding = task_list_get_inputs(tasks) & INPUTS_FROM_EMBEDDER;
    // With `uses_embedding`, this creates the context's embedder.
    if (!switch_source(estimator, &tasks.tasks[0], uses_embedding, error) ||
        (uses_embedding && !add_embedding_work(estimator, tasks, context->embedder, error)) ||
        !add_clustering_work(estimator, tasks, error)) {
        return false;
    }
    int embedding_dimension = uses_embedding ? context->embedder->dimension : 0;
    for (int index = 0; index < tasks.task_count;) {
        TaskList group = task_list_get_group(tasks, index);
        index += group.task_count;
        if (!add_group(estimator, group, error) ||
            !update_memory_estimate(estimator, group, embedding_dimension, error)) {
            return false;
        }
    }
    pilot_destroy(TAKE(estimator->pilot));
    dataset_context_clear(context);
    return true;
}

static bool add_pending_work(Estimator *estimator, TaskList pending, Error *error) {
    for (int index = 0; index < pending.task_count;) {
        TaskList tasks = {.tasks = &pending.tasks[index]};
        const FeatureSource *source = tasks.tasks[0].pipeline->source;
        while (index < pending.task_count && pending.tasks[index].pipeline->source == source) {
            tasks.task_count++;
            index++;
        }
        if (!add_source_work(estimator, tasks, error)) {
            return false;
        }
    }
    return true;
}

// A task that has run before has stored its initial network and its clustering. `pending` is a
// subsequence of the experiment's tasks.
static void claim_stored_work(Estimator *estimator, TaskList pending) {
    int pending_index = 0;
    for (int index = 0; index < estimator->experiment->task_count; index++) {
        const RunnableTask *runnable = &estimator->experiment->tasks[index];
        if (pending_index < pending.task_count &&
            pending.tasks[pending_index].task == runnable->task) {
            pending_index++;
            estimator->estimate->finished_task_count -= runnable->copy_count;
            if (!runnable->is_rerun) {
                continue;
            }
        }
        claim_work(estimator, task_get_initial_network_key(runnable));
        if (uses_memberships(runnable)) {
            claim_work(estimator, get_pool_key(estimator, runnable));
        }
    }
}

static Estimator estimator_init(Experiment *experiment, RunEstimate *estimate, int pending_count) {
    // An initial network, a clustering and a selection.
    constexpr int MAX_WORK_COUNT_PER_TASK = 3;
    double series_count = fmax((double)pending_count / experiment->config->points->seed_count, 1);
    Estimator estimator = {
        .experiment = experiment,
        .estimate = estimate,
        .max_sample_seconds =
            fmin(fmax(PILOT_SECONDS / series_count, MIN_SAMPLE_SECONDS), MAX_SAMPLE_SECONDS),
    };
    AllocationList *allocations = &estimator.allocations;
    estimator.counted_work =
        hash_map_create(MAX_WORK_COUNT_PER_TASK * experiment->task_count, allocations);
    estimator.series_indices = hash_map_create(pending_count, allocations);
    estimator.task_costs = ALLOCATION_LIST_NEW(allocations, TaskCost, pending_count);
    estimator.timed_pipelines = hash_map_create(experiment->pipeline_count, allocations);
    estimator.image_masks = hash_map_create(experiment->source_count, allocations);
    estimator.is_embedded = ALLOCATION_LIST_NEW(allocations, bool *, experiment->source_count);
    return estimator;
}

RunEstimate *run_estimate_create(Experiment *experiment, Error *error) {
    [[gnu::cleanup(task_list_deinit)]] TaskList pending = {};
    Shard whole_run = {.stage = STAGE_ALL, .index = 0, .count = 1};
    if (!schedule_list_pending_tasks(experiment, whole_run, &pending, error)) {
        return nullptr;
    }
    OWNED(RunEstimate) *estimate = NEW(RunEstimate, 1);
    estimate->task_count = experiment->plan.task_count;
    estimate->finished_task_count = estimate->task_count;
    estimate->shared_seconds = experiment->creation_seconds + REPORT_SECONDS;
    [[gnu::cleanup(estimator_deinit)]] Estimator estimator =
        estimator_init(experiment, estimate, pending.task_count);
    claim_stored_work(&estimator, pending);

    // The pilot's log lines would read as those of a real run.
    Context silent_context = *context_get_current();
    silent_context.on_log = nullptr;
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope =
        context_enter(&silent_context);
    if (!add_pending_work(&estimator, pending, error)) {
        return nullptr;
    }
    estimate->total_seconds += estimate->shared_seconds;
    return TAKE(estimate);
}

void run_estimate_destroy(RunEstimate *estimate) {
    if (!estimate) {
        return;
    }
    for (int index = 0; index < estimate->series_count; index++) {
        free(estimate->series[index].name);
    }
    free(estimate->series);
    free(estimate);
}

Json *run_estimate_to_json(const RunEstimate *estimate) {
    Json *json = json_create_object();
    json_add_number(json, "cells", estimate->task_count);
    json_add_number(json, "cells_done", estimate->finished_task_count);
    json_add_number(json, "trainings", estimate->training_count);
    json_add_number(json, "images_to_embed", estimate->images_to_embed_count);
    json_add_number(json, "shared_seconds", estimate->shared_seconds);
    json_add_number(json, "seconds", estimate->total_seconds);
    json_add_number(json, "memory_bytes", estimate->memory_bytes);
    Json *work = json_add_object(json, "work");
    for (int index = 0; index < estimate->series_count; index++) {
        const SeriesEstimate *series = &estimate->series[index];
        Json *entry = json_add_object(work, series->name);
        json_add_number(entry, "cells", series->task_count);
        json_add_number(entry, "seconds", series->seconds);
    }
    return json;
}
