#include "experiments/report/sources.h"

const Json *config_find_labeled_item(const Json *list, const char *label) {
    JSON_EACH (item, list) {
        if (string_equals(json_get_string(item, "label"), label)) {
            return item;
        }
    }
    return nullptr;
}

static const Json *find_strategy(const Json *config, const ExperimentTask *task) {
    const Json *strategies = json_get(config, "strategies");
    const Json *exact_match = config_find_labeled_item(strategies, task->strategy_label);
    if (exact_match) {
        return exact_match;
    }
    JSON_EACH (strategy, strategies) {
        if (task_has_strategy_label(task, json_get_string(strategy, "label"))) {
            return strategy;
        }
    }
    return nullptr;
}

// The result is valid until the next call.
static ResultSource *add_source(ResultSources *sources, const ReportedRun *run,
                                const PlanPoint *point, ResultEntry *first_entry) {
    GROW_ARRAY(sources->items, sources->item_count);
    ResultSource *source = &sources->items[sources->item_count++];
    *source = (ResultSource){
        .run = run,
        .point = point,
        .dataset_label = first_entry->task.dataset_label,
        .values = point->values ? json_copy(point->values) : json_create_object(),
        .entries = first_entry,
    };
    return source;
}

// Tables index a record by the round count of its task.
static bool read_record(const ReportedRun *run, const Store *store, ResultEntry *entry,
                        Error *error) {
    if (!task_record_read(store, entry->task.key, &entry->record, error)) {
        return false;
    }
    if (entry->record && entry->record->round_count - 1 != entry->task.round_count) {
        return error_set_invalid_input(
            error, "%s/plan.json does not match its cells; run the experiment again to restore it",
            run->directory);
    }
    return true;
}

static bool read_point(ResultSources *sources, const ReportedRun *run, const PlanPoint *point,
                       const ExperimentTask *tasks, Error *error) {
    [[gnu::cleanup(store_deinit)]] Store store = store_init(run->directory);
    ResultEntry *entries =
        ALLOCATION_LIST_NEW(&sources->allocations, ResultEntry, point->task_count);
    ResultSource *source = nullptr;
    for (int index = 0; index < point->task_count; index++) {
        ResultEntry *entry = &entries[index];
        entry->task = tasks[index];
        entry->strategy = find_strategy(point->config, &entry->task);
        if (!source || !string_equals(source->dataset_label, entry->task.dataset_label)) {
            source = add_source(sources, run, point, entry);
        }
        source->entry_count++;
        if (!read_record(run, &store, entry, error)) {
            return false;
        }
    }
    return true;
}

bool result_sources_read(ReportedRuns runs, ResultSources *sources, Error *error) {
    *sources = (ResultSources){};
    for (int run_index = 0; run_index < runs.item_count; run_index++) {
        const ReportedRun *run = &runs.items[run_index];
        const ExperimentTask *tasks = run->plan->tasks;
        for (int point_index = 0; point_index < run->plan->point_count; point_index++) {
            const PlanPoint *point = &run->plan->points[point_index];
            if (!read_point(sources, run, point, tasks, error)) {
                return false;
            }
            tasks += point->task_count;
        }
    }
    return true;
}

void result_sources_deinit(ResultSources *sources) {
    for (int source_index = 0; source_index < sources->item_count; source_index++) {
        ResultSource *source = &sources->items[source_index];
        for (int index = 0; index < source->entry_count; index++) {
            task_record_destroy(source->entries[index].record);
        }
        json_destroy(source->values);
    }
    free(sources->items);
    allocation_list_deinit(&sources->allocations);
    *sources = (ResultSources){};
}

Hash result_source_get_group_key(const ResultSource *source) {
    return hash_json(hash_string((Hash){}, source->dataset_label), source->values);
}
