#include "experiments/report/run_statistics.h"

#include "core/base/hash_map.h"

static constexpr int FORMAT_VERSION = 1;

static void add_machine(RunStatistics *statistics, const Machine *machine) {
    for (int index = 0; index < statistics->machine_count; index++) {
        if (machine_equals(&statistics->machines[index], machine)) {
            return;
        }
    }
    GROW_ARRAY(statistics->machines, statistics->machine_count);
    statistics->machines[statistics->machine_count++] = *machine;
}

static WorkDurations *find_or_add_strategy(RunStatistics *statistics, const char *label) {
    for (int index = 0; index < statistics->strategy_count; index++) {
        if (string_equals(statistics->strategies[index].strategy_label, label)) {
            return &statistics->strategies[index];
        }
    }
    GROW_ARRAY(statistics->strategies, statistics->strategy_count);
    WorkDurations *durations = &statistics->strategies[statistics->strategy_count++];
    *durations = (WorkDurations){.strategy_label = label};
    return durations;
}

// Returns whether `key` is new.
static bool insert_key(HashMap *keys, Hash key) {
    bool is_new = hash_map_find(keys, key) < 0;
    hash_map_add(keys, key, 0);
    return is_new;
}

// Tasks that read one stored selection have its images and its duration, to the last bit.
static Hash get_selection_key(const RoundRecord *round) {
    OWNED(Json) *images = image_list_to_json(round->selected_images);
    Hash key = hash_bytes((Hash){}, &round->selection_seconds, sizeof round->selection_seconds);
    return hash_json(key, images);
}

static void add_record(RunStatistics *statistics, const TaskRecord *record,
                       const char *strategy_label, HashMap *counted_work) {
    WorkDurations *strategy = find_or_add_strategy(statistics, strategy_label);
    for (int round_index = 0; round_index < record->round_count; round_index++) {
        const RoundRecord *round = &record->rounds[round_index];
        add_machine(statistics,
                    round->score.has_machine ? &round->score.machine : &record->machine);
        if (round_index > 0 && insert_key(counted_work, get_selection_key(round))) {
            strategy->selection_seconds += round->selection_seconds;
        }
        if (insert_key(counted_work, round->model_key)) {
            WorkDurations *durations = round_index == 0 ? &statistics->initial_sets : strategy;
            durations->has_model = true;
            durations->training_seconds += round->score.training_seconds;
            durations->testing_seconds += round->score.testing_seconds;
        }
    }
}

static int count_rounds(const ResultSources *sources) {
    int round_count = 0;
    for (int source_index = 0; source_index < sources->item_count; source_index++) {
        const ResultSource *source = &sources->items[source_index];
        for (int index = 0; index < source->entry_count; index++) {
            const TaskRecord *record = source->entries[index].record;
            round_count += record ? record->round_count : 0;
        }
    }
    return round_count;
}

RunStatistics run_statistics_init(const Results *results) {
    RunStatistics statistics = {
        .task_count = results->task_count,
        .finished_task_count = results->finished_count,
    };
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    // Each round has a selection and a model.
    HashMap counted_work = hash_map_create(2 * count_rounds(&results->sources), &allocations);
    for (int source_index = 0; source_index < results->sources.item_count; source_index++) {
        const ResultSource *source = &results->sources.items[source_index];
        for (int index = 0; index < source->entry_count; index++) {
            const ResultEntry *entry = &source->entries[index];
            if (entry->record) {
                add_record(&statistics, entry->record, entry->task.strategy_label, &counted_work);
            }
        }
    }
    return statistics;
}

void run_statistics_deinit(RunStatistics *statistics) {
    free(statistics->machines);
    free(statistics->strategies);
    *statistics = (RunStatistics){};
}

static Json *work_durations_to_json(const WorkDurations *durations) {
    Json *json = json_create_object();
    if (durations->strategy_label) {
        json_add_number(json, "selecting", durations->selection_seconds);
    }
    if (durations->has_model) {
        json_add_number(json, "training", durations->training_seconds);
        json_add_number(json, "testing", durations->testing_seconds);
    }
    return json;
}

Json *run_statistics_to_json(const RunStatistics *statistics) {
    Json *json = json_create_object();
    json_add_number(json, "format", FORMAT_VERSION);
    json_add_number(json, "cells", statistics->task_count);
    json_add_number(json, "cells_done", statistics->finished_task_count);
    Json *machines = json_add_array(json, "machines");
    for (int index = 0; index < statistics->machine_count; index++) {
        json_append(machines, machine_to_json(&statistics->machines[index]));
    }
    Json *seconds = json_add_object(json, "seconds");
    json_set(seconds, "shared", work_durations_to_json(&statistics->initial_sets));
    Json *strategies = json_add_object(seconds, "strategies");
    for (int index = 0; index < statistics->strategy_count; index++) {
        const WorkDurations *durations = &statistics->strategies[index];
        json_set(strategies, durations->strategy_label, work_durations_to_json(durations));
    }
    return json;
}

int run_statistics_read_finished_count(const char *output_directory) {
    AUTO_FREE char *path = path_join(output_directory, "run.json");
    // An absent or damaged file is no evidence of a more complete report.
    Error ignored_error;
    OWNED(Json) *json = json_read(path, &ignored_error);
    return json_get_int(json, "cells_done");
}
