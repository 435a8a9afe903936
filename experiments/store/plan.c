#include "experiments/store/plan.h"

#include <stdio.h>

#include "core/os/file.h"
#include "experiments/store/outputs.h"

// A plan without a grid keeps the first format, which earlier releases read.
static constexpr int FORMAT_VERSION = 1;
static constexpr int GRID_FORMAT_VERSION = 2;
static constexpr size_t MAX_PLAN_BYTES = 1 << 30;
static constexpr char PLAN_FILE_NAME[] = "plan.json";

BudgetName format_budget_name(int initial_count, int query_count, int round_count) {
    BudgetName name;
    if (round_count == 0) {
        snprintf(name.text, sizeof name.text, "%d", initial_count);
    } else if (round_count == 1) {
        snprintf(name.text, sizeof name.text, "%d%+d", initial_count, query_count);
    } else {
        snprintf(name.text, sizeof name.text, "%d%+dx%d", initial_count, query_count, round_count);
    }
    return name;
}

BudgetName task_get_budget_name(const ExperimentTask *task) {
    return format_budget_name(task->initial_count, task->query_count, task->round_count);
}

static void add_fixed_series_keys(const ExperimentTask *task, Json *object) {
    json_add_string(object, "dataset", task->dataset_label);
    json_add_string(object, "strategy", task->strategy_label);
    json_add_number(object, "initial", task->initial_count);
    json_add_number(object, "query", task->query_count);
}

void task_add_series_keys(const ExperimentTask *task, Json *object) {
    add_fixed_series_keys(task, object);
    JSON_EACH (value, task->grid_values) {
        json_set(object, json_get_key(value), json_copy(value));
    }
}

bool task_has_strategy_label(const ExperimentTask *task, const char *strategy_label) {
    if (!string_starts_with(task->strategy_label, strategy_label)) {
        return false;
    }
    const char *suffix = task->strategy_label + strlen(strategy_label);
    return !*suffix || string_starts_with(suffix, " (");
}

void plan_deinit(Plan *plan) {
    for (int index = 0; index < plan->point_count; index++) {
        json_destroy(plan->points[index].values);
        json_destroy(plan->points[index].config);
    }
    json_destroy(plan->config);
    allocation_list_deinit(&plan->allocations);
    *plan = (Plan){};
}

static Json *task_to_json(const ExperimentTask *task) {
    Json *json = json_create_object();
    add_fixed_series_keys(task, json);
    json_add_number(json, "seed", task->seed);
    json_add_number(json, "rounds", task->round_count);
    json_add_string(json, "key", hash_to_hex(task->key).digits);
    return json;
}

static Json *points_to_json(const Plan *plan) {
    Json *points = json_create_array();
    for (int index = 0; index < plan->point_count; index++) {
        Json *point = json_create_object();
        json_add_reference(point, "values", plan->points[index].values);
        json_add_reference(point, "config", plan->points[index].config);
        json_add_number(point, "cells", plan->points[index].task_count);
        json_append(points, point);
    }
    return points;
}

static Json *plan_to_json(const Plan *plan) {
    Json *json = json_create_object();
    bool has_grid = plan->points[0].values != nullptr;
    json_add_number(json, "format", has_grid ? GRID_FORMAT_VERSION : FORMAT_VERSION);
    json_add_reference(json, "config", plan->config);
    if (has_grid) {
        json_set(json, "points", points_to_json(plan));
    }
    Json *classes = json_add_object(json, "classes");
    for (int index = 0; index < plan->dataset_count; index++) {
        const DatasetClasses *entry = &plan->dataset_classes[index];
        json_set(classes, entry->dataset_label,
                 json_from_strings(entry->names, entry->class_count));
    }
    Json *tasks = json_add_array(json, "cells");
    for (int index = 0; index < plan->task_count; index++) {
        json_append(tasks, task_to_json(&plan->tasks[index]));
    }
    return json;
}

static char *format_plan(const Plan *plan) {
    OWNED(Json) *json = plan_to_json(plan);
    return json_format(json);
}

// A `text` of nullptr, which only a damaged file gives, is copied as "".
static const char *copy_string(Plan *plan, const char *text) {
    return allocation_list_add(&plan->allocations, string_copy(text ? text : ""));
}

static ExperimentTask task_from_json(const Json *json, Plan *plan) {
    int round_count = json_get_int(json, "rounds");
    return (ExperimentTask){
        .dataset_label = copy_string(plan, json_get_string(json, "dataset")),
        .strategy_label = copy_string(plan, json_get_string(json, "strategy")),
        .initial_count = json_get_int(json, "initial"),
        .query_count = json_get_int(json, "query"),
        .round_count = MAX(round_count, 0),
        .seed = json_get_int(json, "seed"),
        .key = hash_from_hex(json_get_string(json, "key")),
    };
}

static DatasetClasses dataset_classes_from_json(const Json *member, Plan *plan) {
    const char **names =
        ALLOCATION_LIST_NEW(&plan->allocations, const char *, json_get_length(member));
    int class_count = 0;
    JSON_EACH (name, member) {
        names[class_count++] = copy_string(plan, json_as_string(name));
    }
    return (DatasetClasses){
        .dataset_label = copy_string(plan, json_get_key(member)),
        .names = names,
        .class_count = class_count,
    };
}

// Returns whether the points account for exactly the plan's tasks.
static bool read_points(const Json *points, Plan *plan) {
    plan->points = ALLOCATION_LIST_NEW(&plan->allocations, PlanPoint, json_get_length(points) + 1);
    if (!points) {
        plan->points[plan->point_count++] =
            (PlanPoint){.config = json_copy(plan->config), .task_count = plan->task_count};
        return true;
    }
    int task_index = 0;
    JSON_EACH (json, points) {
        if (!json_is_object(json_get(json, "values")) ||
            !json_is_object(json_get(json, "config")) ||
            !json_is_integer_in_range(json_get(json, "cells"), 1, plan->task_count - task_index)) {
            return false;
        }
        PlanPoint point = {
            .values = json_copy(json_get(json, "values")),
            .config = json_copy(json_get(json, "config")),
            .task_count = json_get_int(json, "cells"),
        };
        plan->points[plan->point_count++] = point;
        for (int count = 0; count < point.task_count; count++) {
            plan->tasks[task_index++].grid_values = point.values;
        }
    }
    return task_index == plan->task_count;
}

// {} if the points are damaged.
static Plan plan_from_json(const Json *json) {
    Plan plan = {.config = json_copy(json_get(json, "config"))};
    const Json *classes = json_get(json, "classes");
    plan.dataset_classes =
        ALLOCATION_LIST_NEW(&plan.allocations, DatasetClasses, json_get_length(classes));
    JSON_EACH (member, classes) {
        plan.dataset_classes[plan.dataset_count++] = dataset_classes_from_json(member, &plan);
    }
    const Json *tasks = json_get(json, "cells");
    plan.tasks = ALLOCATION_LIST_NEW(&plan.allocations, ExperimentTask, json_get_length(tasks));
    JSON_EACH (task, tasks) {
        plan.tasks[plan.task_count++] = task_from_json(task, &plan);
    }
    if (!read_points(json_get(json, "points"), &plan)) {
        plan_deinit(&plan);
    }
    return plan;
}

// Leaves `text` as it is if there is no plan.json.
static bool read_plan_text(const char *output_directory, StringBuffer *text, Error *error) {
    AUTO_FREE char *path = path_join(output_directory, PLAN_FILE_NAME);
    return file_is_absent(path) || file_read(path, MAX_PLAN_BYTES, text, error);
}

bool plan_read_if_valid(const char *output_directory, Plan *plan, Error *error) {
    *plan = (Plan){};
    StringBuffer text = {};
    if (!read_plan_text(output_directory, &text, error)) {
        return false;
    }
    OWNED(Json) *json = json_parse_trusted_bytes(text.data, text.length);
    string_buffer_deinit(&text);
    if (json_get_int(json, "format") > GRID_FORMAT_VERSION) {
        return error_set_invalid_input(
            error, "%s/plan.json was written by a newer alba; upgrade to read it",
            output_directory);
    }
    if (json_get(json, "config") && json_get_length(json_get(json, "cells")) > 0) {
        *plan = plan_from_json(json);
    }
    return true;
}

bool plan_read(const char *output_directory, Plan *plan, Error *error) {
    if (!plan_read_if_valid(output_directory, plan, error)) {
        return false;
    }
    if (plan->config) {
        return true;
    }
    AUTO_FREE char *path = path_join(output_directory, PLAN_FILE_NAME);
    if (file_exists(path)) {
        return error_set_invalid_input(
            error, "%s is damaged; run the experiment again to restore it", path);
    }
    return error_set_invalid_input(error, "%s is not a run's output directory: it has no plan.json",
                                   output_directory);
}

bool plan_includes_tasks(const Plan *plan, const Plan *other) {
    AUTO_FREE Hash *keys = NEW(Hash, plan->task_count);
    for (int index = 0; index < plan->task_count; index++) {
        keys[index] = plan->tasks[index].key;
    }
    qsort(keys, plan->task_count, sizeof *keys, hash_compare);
    for (int index = 0; index < other->task_count; index++) {
        const Hash *key = &other->tasks[index].key;
        if (!bsearch(key, keys, plan->task_count, sizeof *keys, hash_compare)) {
            return false;
        }
    }
    return true;
}

static bool archive_previous_results(const char *output_directory, const Plan *plan,
                                     const Plan *previous_plan, Error *error) {
    // Results without a valid plan may be the user's, or not be reproducible.
    if (!previous_plan->config) {
        return outputs_archive(output_directory, nullptr, "the output directory is in use", error);
    }
    if (plan_includes_tasks(plan, previous_plan)) {
        return true;
    }
    if (!outputs_archive(output_directory, previous_plan->config, "the experiment has changed",
                         error)) {
        return false;
    }
    outputs_remove(output_directory);
    return true;
}

// A config.json that no run wrote, which includes an unreadable one, is the user's and is kept.
static const char *get_config_file_name(const char *output_directory, const Plan *plan,
                                        const Plan *previous_plan) {
    AUTO_FREE char *path = path_join(output_directory, "config.json");
    Error ignored_error;
    OWNED(Json) *existing_config = json_read(path, &ignored_error);
    bool is_replaceable = !file_exists(path) ||
                          json_equals(existing_config, previous_plan->config) ||
                          json_equals(existing_config, plan->config);
    return is_replaceable ? "config.json" : "config.resolved.json";
}

bool plan_write(const char *output_directory, const Plan *plan, Error *error) {
    [[gnu::cleanup(plan_deinit)]] Plan previous_plan = {};
    if (!plan_read_if_valid(output_directory, &previous_plan, error)) {
        return false;
    }
    if (!archive_previous_results(output_directory, plan, &previous_plan, error)) {
        return false;
    }
    const char *config_file_name = get_config_file_name(output_directory, plan, &previous_plan);
    if (!outputs_write_json(output_directory, config_file_name, plan->config, error)) {
        return false;
    }
    AUTO_FREE char *text = format_plan(plan);
    return file_write_text_in(output_directory, PLAN_FILE_NAME, text, error);
}

bool plan_read_current(const char *output_directory, const Plan *plan, Plan *current_plan,
                       Error *error) {
    if (!plan_read_if_valid(output_directory, current_plan, error)) {
        return false;
    }
    if (current_plan->config && plan_includes_tasks(current_plan, plan)) {
        return true;
    }
    plan_deinit(current_plan);
    return error_set_invalid_input(
        error,
        "another run has since put a different experiment into the output directory %s, so this "
        "one wrote no report; its cells are stored, and the same command reports them once the "
        "other has ended",
        output_directory);
}
