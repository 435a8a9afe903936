#include "experiments/report/results.h"

#include <math.h>

#include "core/base/hash_map.h"
#include "experiments/config/grid.h"
#include "experiments/report/arrangement.h"
#include "experiments/report/merge.h"

const Series *dataset_results_get_series(const DatasetResults *dataset, int strategy_index,
                                         int budget_index) {
    return &dataset->series[strategy_index * dataset->budget_count + budget_index];
}

const char *dataset_results_get_strategy_label(const DatasetResults *dataset, int strategy_index) {
    return dataset_results_get_series(dataset, strategy_index, 0)->tasks->strategy_label;
}

bool series_is_removal(const Series *series) {
    return series->tasks->query_count < 0;
}

double *series_get_metric_row(const Series *series, Metric metric, int round_index) {
    size_t row_index = (size_t)metric * (series->round_count + 1) + round_index;
    return series->metric_values + row_index * series->seed_count;
}

SampleView series_get_values(const Series *series, Metric metric, int round_index) {
    return (SampleView){
        .values = series_get_metric_row(series, metric, round_index),
        .value_count = series->seed_count,
    };
}

const RoundRecord *series_get_round(const Series *series, int seed_index, int round_index) {
    const TaskRecord *record = series->records[seed_index];
    return record ? &record->rounds[round_index] : nullptr;
}

RoundDiagnostics series_get_diagnostics(const Series *series, int seed_index, int round_index) {
    return series->diagnostics[(size_t)round_index * series->seed_count + seed_index];
}

double series_get_labeled_count(const Series *series, int round_index) {
    const ExperimentTask *task = series->tasks;
    if (!series_is_removal(series) || series->finished_count == 0) {
        return task->initial_count + (double)round_index * task->query_count;
    }
    // A removal keeps the last label of each class, so it may remove fewer than planned.
    double sum = 0;
    for (int seed_index = 0; seed_index < series->seed_count; seed_index++) {
        const RoundRecord *round = series_get_round(series, seed_index, round_index);
        sum += round ? round->labeled_count : 0;
    }
    return sum / series->finished_count;
}

ClassCountRange round_get_class_count_range(const RoundRecord *round) {
    ClassCountRange range = {.min_count = INFINITY, .max_count = 0};
    for (int label = 0; label < round->class_count; label++) {
        range.min_count = fmin(range.min_count, round->class_counts[label]);
        range.max_count = fmax(range.max_count, round->class_counts[label]);
    }
    return range;
}

// Where the learner depends on the embedding, each embedding has its own "random (embedding)".
// Returns -1 if there is no baseline.
static int find_baseline_index(const DatasetResults *dataset, int strategy_index) {
    const char *strategy_label = dataset_results_get_strategy_label(dataset, strategy_index);
    int match_index = -1;
    for (int index = 0; index < dataset->strategy_count; index++) {
        const ExperimentTask *task = dataset_results_get_series(dataset, index, 0)->tasks;
        if (!task_has_strategy_label(task, dataset->baseline_label)) {
            continue;
        }
        const char *suffix = task->strategy_label + strlen(dataset->baseline_label);
        if (!*suffix) {
            return index;
        }
        if (match_index < 0 || string_ends_with(strategy_label, suffix)) {
            match_index = index;
        }
    }
    return match_index;
}

static bool has_baseline(const DatasetResults *dataset) {
    return dataset->baseline_label && find_baseline_index(dataset, 0) >= 0;
}

static int *find_baseline_indices(Results *results, const DatasetResults *dataset) {
    if (!has_baseline(dataset)) {
        return nullptr;
    }
    int *indices = ALLOCATION_LIST_NEW(&results->allocations, int, dataset->strategy_count);
    bool has_other_strategy = false;
    for (int index = 0; index < dataset->strategy_count; index++) {
        indices[index] = find_baseline_index(dataset, index);
        has_other_strategy |= indices[index] != index;
    }
    return has_other_strategy ? indices : nullptr;
}

static DatasetClasses find_classes(const Plan *plan, const char *dataset_label) {
    for (int index = 0; index < plan->dataset_count; index++) {
        if (string_equals(plan->dataset_classes[index].dataset_label, dataset_label)) {
            return plan->dataset_classes[index];
        }
    }
    return (DatasetClasses){.dataset_label = dataset_label};
}

// The sources with one group key.
typedef struct {
    const ResultSource *first_source;
    const char *baseline_label; // the first that a source has
    RowEntry *entries;
    int entry_count;
} SourceGroup;

static void add_source_to_group(SourceGroup *group, const ResultSource *source) {
    if (!group->first_source) {
        group->first_source = source;
    }
    if (!group->baseline_label) {
        group->baseline_label = report_config_find_baseline_label(source->point->config);
    }
    for (int index = 0; index < source->entry_count; index++) {
        ResultEntry entry = source->entries[index];
        entry.task.grid_values = source->values;
        GROW_ARRAY(group->entries, group->entry_count);
        group->entries[group->entry_count++] = (RowEntry){
            .entry = entry,
            .row_key = hash_string((Hash){}, entry.task.strategy_label),
        };
    }
}

static void add_dataset(Results *results, const SourceGroup *group) {
    const ResultSource *source = group->first_source;
    DatasetResults *dataset = &results->datasets[results->dataset_count++];
    *dataset = arrange_entries(group->entries, group->entry_count, &results->allocations);
    dataset->dataset_label = allocation_list_add(
        &results->allocations, grid_format_label(source->dataset_label, source->values));
    dataset->values = source->values;
    dataset->config = report_config_init(source->point->config);
    dataset->classes = find_classes(source->run->plan, source->dataset_label);
    dataset->baseline_label = group->baseline_label;
    dataset->baseline_indices = find_baseline_indices(results, dataset);
    for (int index = 0; index < dataset->strategy_count * dataset->budget_count; index++) {
        results->task_count += dataset->series[index].planned_count;
        results->finished_count += dataset->series[index].finished_count;
    }
    JSON_EACH (value, source->values) {
        json_set(results->axes, json_get_key(value), json_create_null());
    }
}

static void add_datasets(Results *results, const char *baseline_label) {
    int source_count = results->sources.item_count;
    AUTO_FREE SourceGroup *groups = NEW(SourceGroup, source_count);
    HashMap group_indices = hash_map_create(source_count, &results->allocations);
    int group_count = 0;
    for (int index = 0; index < source_count; index++) {
        const ResultSource *source = &results->sources.items[index];
        int group_index =
            *hash_map_add(&group_indices, result_source_get_group_key(source), group_count);
        if (group_index == group_count) {
            groups[group_count++].baseline_label = baseline_label;
        }
        add_source_to_group(&groups[group_index], source);
    }
    results->datasets = ALLOCATION_LIST_NEW(&results->allocations, DatasetResults, group_count);
    for (int index = 0; index < group_count; index++) {
        add_dataset(results, &groups[index]);
        free(groups[index].entries);
    }
}

static bool check_baseline(const Results *results, const char *baseline_label, Error *error) {
    Suggestion suggestion = {.input = baseline_label};
    for (int dataset_index = 0; dataset_index < results->dataset_count; dataset_index++) {
        const DatasetResults *dataset = &results->datasets[dataset_index];
        if (has_baseline(dataset)) {
            return true;
        }
        for (int index = 0; index < dataset->strategy_count; index++) {
            suggestion_add_candidate(&suggestion,
                                     dataset_results_get_strategy_label(dataset, index));
        }
    }
    return error_set_invalid_input(error, "%s: there is no strategy \"%s\"; the nearest is \"%s\"",
                                   PARAMETER_NAME("baseline"), baseline_label,
                                   suggestion.nearest_name);
}

Results *results_load(ReportedRuns runs, const char *baseline_label, Error *error) {
    OWNED(Results) *results = NEW(Results, 1);
    results->axes = json_create_object();
    if (!result_sources_read(runs, &results->sources, error)) {
        return nullptr;
    }
    if (runs.item_count > 1) {
        merge_name_differences(&results->sources);
    }
    add_datasets(results, baseline_label);
    if (baseline_label && !check_baseline(results, baseline_label, error)) {
        return nullptr;
    }
    return TAKE(results);
}

void results_destroy(Results *results) {
    if (!results) {
        return;
    }
    for (int index = 0; index < results->dataset_count; index++) {
        report_config_deinit(&results->datasets[index].config);
    }
    json_destroy(results->axes);
    result_sources_deinit(&results->sources);
    allocation_list_deinit(&results->allocations);
    free(results);
}
