#include "experiments/report/arrangement.h"

#include <math.h>

#include "core/base/hash_map.h"

// Equation 9 of the SCBS paper.
static double compute_ab(const RoundRecord *round) {
    ClassCountRange range = round_get_class_count_range(round);
    return 1 - (range.max_count - range.min_count) / round->labeled_count;
}

// Equation 10 of the SCBS paper.
static double compute_ace(const RoundRecord *round) {
    double balanced_count = floor((double)round->labeled_count / round->class_count);
    double deviation_sum = 0;
    for (int label = 0; label < round->class_count; label++) {
        deviation_sum += fabs(balanced_count - round->class_counts[label]);
    }
    return deviation_sum / round->class_count;
}

static RoundDiagnostics read_diagnostics(const RoundRecord *round) {
    OWNED(Json) *stored_selection = json_create_object();
    json_add_reference(stored_selection, "notes", round->notes);
    OWNED(Selection) *selection = selection_from_json(stored_selection);
    return (RoundDiagnostics){
        .candidate_cap = selection_find_candidate_cap(selection),
        .used_random_fallback = selection_has_random_fallback(selection),
        .regime = selection->state.regime,
    };
}

static void add_record_to_series(Series *series, int seed_index) {
    series->finished_count++;
    for (int round_index = 0; round_index <= series->round_count; round_index++) {
        const RoundRecord *round = series_get_round(series, seed_index, round_index);
        series_get_metric_row(series, METRIC_ACCURACY, round_index)[seed_index] =
            round->score.accuracy;
        if (round->labeled_count > 0) {
            series_get_metric_row(series, METRIC_AB, round_index)[seed_index] = compute_ab(round);
            series_get_metric_row(series, METRIC_ACE, round_index)[seed_index] = compute_ace(round);
        }
        series->diagnostics[(size_t)round_index * series->seed_count + seed_index] =
            read_diagnostics(round);
    }
}

// The distinct rows, budgets or seeds.
typedef struct {
    HashMap indices;
    const ResultEntry **first_entries;
    int count;
} Dimension;

static Dimension create_dimension(int entry_count, AllocationList *allocations) {
    return (Dimension){
        .indices = hash_map_create(entry_count, allocations),
        .first_entries = ALLOCATION_LIST_NEW(allocations, const ResultEntry *, entry_count),
    };
}

static int find_or_add_index(Dimension *dimension, Hash key, const ResultEntry *entry) {
    int index = *hash_map_add(&dimension->indices, key, dimension->count);
    if (index == dimension->count) {
        dimension->first_entries[dimension->count++] = entry;
    }
    return index;
}

typedef struct {
    Dimension rows;
    Dimension budgets;
    Dimension seeds;
} Dimensions;

typedef struct {
    int row_index;
    int budget_index;
    int seed_index;
} EntryPosition;

static EntryPosition find_or_add_position(Dimensions *dimensions, const RowEntry *row_entry) {
    const ResultEntry *entry = &row_entry->entry;
    const ExperimentTask *task = &entry->task;
    int budget[] = {task->initial_count, task->query_count, task->round_count};
    return (EntryPosition){
        .row_index = find_or_add_index(&dimensions->rows, row_entry->row_key, entry),
        .budget_index = find_or_add_index(&dimensions->budgets,
                                          hash_bytes((Hash){}, budget, sizeof budget), entry),
        .seed_index =
            find_or_add_index(&dimensions->seeds, hash_number((Hash){}, task->seed), entry),
    };
}

// Its tasks are not planned.
static Series create_empty_series(const Dimensions *dimensions, int series_index,
                                  AllocationList *allocations) {
    int budget_count = dimensions->budgets.count;
    const ResultEntry *row = dimensions->rows.first_entries[series_index / budget_count];
    const ResultEntry *budget = dimensions->budgets.first_entries[series_index % budget_count];
    int seed_count = dimensions->seeds.count;
    size_t round_entry_count = ((size_t)budget->task.round_count + 1) * seed_count;
    size_t value_count = round_entry_count * METRIC_COUNT;
    Series series = {
        .tasks = ALLOCATION_LIST_NEW(allocations, ExperimentTask, seed_count),
        .records = ALLOCATION_LIST_NEW(allocations, TaskRecord *, seed_count),
        .is_planned = ALLOCATION_LIST_NEW(allocations, bool, seed_count),
        .strategy = row->strategy,
        .seed_count = seed_count,
        .round_count = budget->task.round_count,
        .metric_values = ALLOCATION_LIST_NEW(allocations, double, value_count),
        .diagnostics = ALLOCATION_LIST_NEW(allocations, RoundDiagnostics, round_entry_count),
    };
    for (size_t index = 0; index < value_count; index++) {
        series.metric_values[index] = NAN;
    }
    for (int index = 0; index < seed_count; index++) {
        series.tasks[index] = (ExperimentTask){
            .dataset_label = row->task.dataset_label,
            .strategy_label = row->task.strategy_label,
            .initial_count = budget->task.initial_count,
            .query_count = budget->task.query_count,
            .round_count = budget->task.round_count,
            .seed = dimensions->seeds.first_entries[index]->task.seed,
            .grid_values = row->task.grid_values,
        };
    }
    return series;
}

static void add_entry_to_series(Series *series, int seed_index, const ResultEntry *entry) {
    series->planned_count += !series->is_planned[seed_index];
    series->is_planned[seed_index] = true;
    series->tasks[seed_index].key = entry->task.key;
    if (entry->record && !series->records[seed_index]) {
        series->records[seed_index] = entry->record;
        add_record_to_series(series, seed_index);
    }
}

DatasetResults arrange_entries(const RowEntry *entries, int entry_count,
                               AllocationList *allocations) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList scratch = {};
    Dimensions dimensions = {
        .rows = create_dimension(entry_count, &scratch),
        .budgets = create_dimension(entry_count, &scratch),
        .seeds = create_dimension(entry_count, &scratch),
    };
    EntryPosition *positions = ALLOCATION_LIST_NEW(&scratch, EntryPosition, entry_count);
    for (int index = 0; index < entry_count; index++) {
        positions[index] = find_or_add_position(&dimensions, &entries[index]);
    }
    int series_count = dimensions.rows.count * dimensions.budgets.count;
    DatasetResults dataset = {
        .strategy_count = dimensions.rows.count,
        .budget_count = dimensions.budgets.count,
        .seed_count = dimensions.seeds.count,
        .series = ALLOCATION_LIST_NEW(allocations, Series, series_count),
    };
    for (int index = 0; index < series_count; index++) {
        dataset.series[index] = create_empty_series(&dimensions, index, allocations);
    }
    for (int index = 0; index < entry_count; index++) {
        EntryPosition position = positions[index];
        int series_index = position.row_index * dataset.budget_count + position.budget_index;
        add_entry_to_series(&dataset.series[series_index], position.seed_index,
                            &entries[index].entry);
    }
    return dataset;
}
