#include "experiments/runner/planner.h"

#include "al/selection/removal.h"
#include "core/base/hash_map.h"
#include "experiments/runner/rerun.h"
#include "experiments/selection/round.h"
#include "experiments/store/record.h"

// A removal counts as a negative query.
static int get_query_count(const Budget *budget, int class_count) {
    if (budget->removed_fraction > 0) {
        return -class_count * removal_get_count_per_class(budget->removed_fraction,
                                                          budget->initial_count, class_count);
    }
    return budget->query_count;
}

// The pool has the same size for all seeds.
static bool count_pool_images(const ExperimentDataset *entry, int *pool_count, Error *error) {
    Subset subset;
    if (!dataset_config_draw_subset(entry->config, entry->dataset, 1, &subset, error)) {
        return false;
    }
    *pool_count = subset.pool_count;
    subset_deinit(&subset);
    return true;
}

static bool check_pool_size(const GridPoint *config, const ExperimentDataset *entry, Error *error) {
    int pool_count;
    if (!count_pool_images(entry, &pool_count, error)) {
        return false;
    }
    for (int index = 0; index < config->budget_count; index++) {
        const Budget *budget = &config->budgets[index];
        int round_count = budget->removed_fraction > 0 ? 0 : budget->round_count;
        long long required_count =
            budget->initial_count + (long long)budget->query_count * round_count;
        if (required_count > pool_count) {
            BudgetName name =
                format_budget_name(budget->initial_count, budget->query_count, round_count);
            return error_set_invalid_input(
                error, "the budget %s needs %lld images, and the pool of %s has %d", name.text,
                required_count, entry->config->label, pool_count);
        }
    }
    return true;
}

// Two fractions may round to the same number of labels, which a report would then count twice.
static bool check_distinct_removals(const GridPoint *config, int class_count, Error *error) {
    AUTO_FREE BudgetName *names = NEW(BudgetName, config->budget_count);
    AUTO_FREE char **name_texts = NEW(char *, config->budget_count);
    size_t name_count = 0;
    for (int index = 0; index < config->budget_count; index++) {
        const Budget *budget = &config->budgets[index];
        if (budget->removed_fraction > 0) {
            names[index] =
                format_budget_name(budget->initial_count, get_query_count(budget, class_count), 1);
            name_texts[name_count++] = names[index].text;
        }
    }
    const char *duplicate = string_find_duplicate(name_texts, name_count);
    if (duplicate) {
        return error_set_invalid_input(
            error, "with %d classes, two of the \"budgets\" both come to %s; keep one", class_count,
            duplicate);
    }
    return true;
}

// The key of all that determines a task's result, but for its budget and its seed.
static bool compute_strategy_key(Pipeline *pipeline, const StrategyConfig *strategy, Hash *key,
                                 Error *error) {
    FeatureSource *source = pipeline->source;
    *key = dataset_config_extend_key(source->entry->config, store_create_key(TASK_RECORD_KIND));
    *key = round_extend_key_by_strategy(*key, strategy);
    int pool_count;
    if (!count_pool_images(source->entry, &pool_count, error)) {
        return false;
    }
    *key = strategy_config_extend_key_by_pool_size(*key, strategy, pool_count);
    if (!trainer_extend_key(&pipeline->trainer, key, error)) {
        return false;
    }
    return dataset_context_extend_key(&source->context, pipeline_get_inputs(pipeline, strategy),
                                      key, error);
}

// Adds a task for each budget and seed.
static bool add_tasks(Experiment *experiment, const GridPoint *point, Pipeline *pipeline,
                      const StrategyConfig *strategy, const char *strategy_label, Error *error) {
    Hash strategy_key;
    int generation;
    if (!round_check_inputs(strategy, &pipeline->learner, error) ||
        !compute_strategy_key(pipeline, strategy, &strategy_key, error) ||
        !rerun_read_generation(&experiment->store, strategy, &generation, error)) {
        return false;
    }
    const ExperimentDataset *entry = pipeline->source->entry;
    Plan *plan = &experiment->plan;
    PlanPoint *plan_point = &plan->points[plan->point_count - 1];
    for (int budget_index = 0; budget_index < point->budget_count; budget_index++) {
        const Budget *budget = &point->budgets[budget_index];
        Hash budget_key = hash_json(strategy_key, budget->json);
        if (!budget->is_evaluated) {
            budget_key = hash_string(budget_key, "not evaluated");
        }
        for (int seed_index = 0; seed_index < point->seed_count; seed_index++) {
            int task_index = plan->task_count++;
            plan_point->task_count++;
            plan->tasks[task_index] = (ExperimentTask){
                .dataset_label = entry->config->label,
                .strategy_label = strategy_label,
                .initial_count = budget->initial_count,
                .query_count = get_query_count(budget, entry->dataset->class_count),
                .round_count = budget->round_count,
                .seed = point->seeds[seed_index],
                .key = hash_number(budget_key, point->seeds[seed_index]),
                .grid_values = plan_point->values,
            };
            experiment->tasks[task_index] = (RunnableTask){
                .task = &plan->tasks[task_index],
                .point = point,
                .pipeline = pipeline,
                .strategy = strategy,
                .removed_fraction = budget->removed_fraction,
                .is_evaluated = budget->is_evaluated,
                .generation = generation,
            };
        }
    }
    return true;
}

// With several embeddings, a strategy that depends on one runs once for each, and its label names
// the embedding. `pipelines` has one entry for each embedding.
static bool add_strategy_tasks(Experiment *experiment, const GridPoint *point,
                               Pipeline *const *pipelines, const StrategyConfig *strategy,
                               Error *error) {
    const PipelineConfig *config = point->pipeline;
    bool uses_embedding = pipeline_get_inputs(pipelines[0], strategy) & INPUTS_FROM_EMBEDDER;
    if (config->embedding_count == 1 || !uses_embedding) {
        return add_tasks(experiment, point, pipelines[0], strategy, strategy->label, error);
    }
    for (int index = 0; index < config->embedding_count; index++) {
        char *label = string_format("%s (%s)", strategy->label, config->embeddings[index].label);
        allocation_list_add(&experiment->plan.allocations, label);
        if (!add_tasks(experiment, point, pipelines[index], strategy, label, error)) {
            return false;
        }
    }
    return true;
}

// The saved config has the learner's image-dependent defaults, if all data sets agree on them.
static Json *create_saved_config(const GridPoint *point, Pipeline *const *pipelines) {
    Json *config = json_copy(point->json);
    const Json *first_learner = pipelines[0]->learner.json;
    int pipeline_count = point->pipeline->dataset_count * point->pipeline->embedding_count;
    for (int index = 1; index < pipeline_count; index++) {
        if (!json_equals(pipelines[index]->learner.json, first_learner)) {
            return config;
        }
    }
    json_set(config, "learner", json_copy(first_learner));
    return config;
}

void planner_begin(Experiment *experiment) {
    const ExperimentConfig *config = experiment->config;
    Plan *plan = &experiment->plan;
    plan->points = ALLOCATION_LIST_NEW(&plan->allocations, PlanPoint, config->point_count);
    plan->tasks = ALLOCATION_LIST_NEW(&plan->allocations, ExperimentTask, config->max_task_count);
    experiment->tasks = NEW(RunnableTask, config->max_task_count);
}

bool planner_add_point(Experiment *experiment, const GridPoint *point, Pipeline *const *pipelines,
                       Error *error) {
    Plan *plan = &experiment->plan;
    plan->points[plan->point_count++] = (PlanPoint){
        .values = json_copy(point->values),
        .config = create_saved_config(point, pipelines),
    };
    for (int dataset_index = 0; dataset_index < point->pipeline->dataset_count; dataset_index++) {
        const ExperimentDataset *entry = pipelines[0]->source->entry;
        if (!check_pool_size(point, entry, error) ||
            !check_distinct_removals(point, entry->dataset->class_count, error)) {
            return false;
        }
        for (int index = 0; index < point->strategy_count; index++) {
            if (!add_strategy_tasks(experiment, point, pipelines, point->strategies[index],
                                    error)) {
                return false;
            }
        }
        pipelines += point->pipeline->embedding_count;
    }
    return true;
}

static void add_dataset_classes(Experiment *experiment) {
    Plan *plan = &experiment->plan;
    plan->dataset_count = experiment->dataset_count;
    plan->dataset_classes =
        ALLOCATION_LIST_NEW(&plan->allocations, DatasetClasses, plan->dataset_count);
    for (int index = 0; index < plan->dataset_count; index++) {
        const ExperimentDataset *entry = &experiment->datasets[index];
        plan->dataset_classes[index] = (DatasetClasses){
            .dataset_label = entry->config->label,
            .names = entry->dataset->class_names,
            .class_count = entry->dataset->class_count,
        };
    }
}

static void remove_duplicate_tasks(Experiment *experiment) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    HashMap distinct_indices = hash_map_create(experiment->plan.task_count, &allocations);
    for (int index = 0; index < experiment->plan.task_count; index++) {
        RunnableTask runnable = experiment->tasks[index];
        runnable.distinct_index =
            *hash_map_add(&distinct_indices, runnable.task->key, experiment->task_count);
        if (runnable.distinct_index == experiment->task_count) {
            experiment->tasks[experiment->task_count++] = runnable;
        }
        experiment->tasks[runnable.distinct_index].copy_count++;
    }
}

// By feature source, seed, learner and initial set, then in the plan's order.
static int compare_execution_order(const void *left_pointer, const void *right_pointer) {
    const RunnableTask *left = left_pointer;
    const RunnableTask *right = right_pointer;
    if (left->pipeline->source != right->pipeline->source) {
        return (int)(left->pipeline->source - right->pipeline->source);
    }
    if (left->task->seed != right->task->seed) {
        return left->task->seed < right->task->seed ? -1 : 1;
    }
    if (left->pipeline != right->pipeline) {
        return (int)(left->pipeline - right->pipeline);
    }
    if (left->task->initial_count != right->task->initial_count) {
        return left->task->initial_count - right->task->initial_count;
    }
    return (int)(left->task - right->task);
}

void planner_finish(Experiment *experiment) {
    Plan *plan = &experiment->plan;
    const PlanPoint *first_point = &plan->points[0];
    plan->config = json_copy(first_point->values ? experiment->config->json : first_point->config);
    add_dataset_classes(experiment);
    remove_duplicate_tasks(experiment);
    qsort(experiment->tasks, experiment->task_count, sizeof *experiment->tasks,
          compare_execution_order);
}
