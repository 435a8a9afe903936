#include "experiments/report/ablation.h"

#include "core/base/hash_map.h"
#include "experiments/config/grid.h"
#include "experiments/report/ablation_figures.h"
#include "experiments/report/arrangement.h"
#include "experiments/report/comparisons.h"
#include "experiments/report/measurements.h"

static bool have_same_dataset(const DatasetResults *left, const DatasetResults *right) {
    return string_equals(left->series->tasks->dataset_label, right->series->tasks->dataset_label);
}

bool ablation_includes_dataset(const Results *results, const DatasetResults *dataset) {
    for (int index = 0; index < results->dataset_count; index++) {
        const DatasetResults *other = &results->datasets[index];
        if (other != dataset && have_same_dataset(other, dataset)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    const DatasetResults **items;
    int item_count;
} VariantList;

// One strategy of one variant.
typedef struct {
    const DatasetResults *variant;
    int strategy_index;
    int first_row_index; // of the first row with this strategy's label
    int row_index;
} VariantRow;

static int compare_rows(const void *left_pointer, const void *right_pointer) {
    const VariantRow *left = left_pointer;
    const VariantRow *right = right_pointer;
    if (left->first_row_index != right->first_row_index) {
        return left->first_row_index - right->first_row_index;
    }
    return left->row_index - right->row_index;
}

// By strategy, then by variant. The caller frees the result.
static VariantRow *list_rows(VariantList variants, int *row_count) {
    *row_count = 0;
    for (int index = 0; index < variants.item_count; index++) {
        *row_count += variants.items[index]->strategy_count;
    }
    VariantRow *rows = NEW(VariantRow, *row_count);
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    HashMap first_rows = hash_map_create(*row_count, &allocations);
    int row_index = 0;
    for (int variant_index = 0; variant_index < variants.item_count; variant_index++) {
        const DatasetResults *variant = variants.items[variant_index];
        for (int index = 0; index < variant->strategy_count; index++) {
            Hash key = hash_string((Hash){}, dataset_results_get_strategy_label(variant, index));
            rows[row_index] = (VariantRow){
                .variant = variant,
                .strategy_index = index,
                .first_row_index = *hash_map_add(&first_rows, key, row_index),
                .row_index = row_index,
            };
            row_index++;
        }
    }
    qsort(rows, *row_count, sizeof *rows, compare_rows);
    return rows;
}

static DatasetResults arrange_rows(const VariantRow *rows, int row_count,
                                   AllocationList *allocations) {
    AUTO_FREE RowEntry *entries = nullptr;
    int entry_count = 0;
    for (int row_index = 0; row_index < row_count; row_index++) {
        const DatasetResults *variant = rows[row_index].variant;
        for (int index = 0; index < variant->budget_count * variant->seed_count; index++) {
            const Series *series = dataset_results_get_series(
                variant, rows[row_index].strategy_index, index / variant->seed_count);
            int seed_index = index % variant->seed_count;
            if (!series->is_planned[seed_index]) {
                continue;
            }
            GROW_ARRAY(entries, entry_count);
            entries[entry_count++] = (RowEntry){
                .entry = {.task = series->tasks[seed_index], .record = series->records[seed_index]},
                .row_key = hash_number((Hash){}, row_index),
            };
        }
    }
    return arrange_entries(entries, entry_count, allocations);
}

static bool have_identical_results(const DatasetResults *combined, int left_row, int right_row) {
    for (int index = 0; index < combined->budget_count; index++) {
        const Series *left = dataset_results_get_series(combined, left_row, index);
        const Series *right = dataset_results_get_series(combined, right_row, index);
        size_t value_count = (size_t)METRIC_COUNT * (left->round_count + 1) * left->seed_count;
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a NaN must equal a NaN
        if (memcmp(left->metric_values, right->metric_values, value_count * sizeof(double)) != 0) {
            return false;
        }
    }
    return true;
}

// A table whose "strategies" are the pairs of a strategy and a variant. The baseline of a row is
// its strategy's first row.
static DatasetResults combine_variants(VariantList variants, AllocationList *allocations) {
    int row_count;
    AUTO_FREE VariantRow *rows = list_rows(variants, &row_count);
    DatasetResults combined = arrange_rows(rows, row_count, allocations);
    combined.dataset_label = combined.series->tasks->dataset_label;
    combined.baseline_label = "each strategy's first variant";
    int *baseline_indices = ALLOCATION_LIST_NEW(allocations, int, row_count);
    int first_row = 0;
    for (int row = 0; row < row_count; row++) {
        if (rows[row].first_row_index != rows[first_row].first_row_index) {
            first_row = row;
        }
        // A test of an option that has no effect would only make Holm's correction stricter.
        baseline_indices[row] = have_identical_results(&combined, row, first_row) ? row : first_row;
        if (baseline_indices[row] != row) {
            combined.baseline_indices = baseline_indices;
        }
    }
    return combined;
}

// Returns an object that has each key whose value differs between the variants.
static Json *find_varying_axes(const Results *results, VariantList variants) {
    Json *axes = json_create_object();
    JSON_EACH (axis, results->axes) {
        const char *key = json_get_key(axis);
        const Json *first_value = json_get(variants.items[0]->values, key);
        for (int index = 1; index < variants.item_count; index++) {
            const Json *value = json_get(variants.items[index]->values, key);
            if (value != first_value && !json_equals(value, first_value)) {
                json_set(axes, key, json_create_null());
            }
        }
    }
    return axes;
}

// `table` has a row for each row of `combined` or, with `omits_baselines`, for each compared one.
static void insert_axis_columns(Table *table, const DatasetResults *combined, const Json *axes,
                                bool omits_baselines) {
    table_insert_label_columns(table, json_get_length(axes));
    int column = 1;
    JSON_EACH (axis, axes) {
        table_set_entry(table, 0, column, "%s", json_get_key(axis));
        int row = 1;
        for (int index = 0; index < combined->strategy_count; index++) {
            if (omits_baselines && combined->baseline_indices[index] == index) {
                continue;
            }
            const ExperimentTask *task = dataset_results_get_series(combined, index, 0)->tasks;
            const Json *value = json_get(task->grid_values, json_get_key(axis));
            AUTO_FREE char *text = value ? grid_format_value(value) : nullptr;
            table_set_entry(table, row++, column, "%s", text ? text : "");
        }
        column++;
    }
}

static void add_section(Document *document, const Results *results, VariantList variants,
                        StringBuffer *plain_text) {
    AllocationList *allocations = &document->allocations;
    DatasetResults combined = combine_variants(variants, allocations);
    OWNED(Json) *axes = find_varying_axes(results, variants);
    AUTO_FREE char *heading =
        string_format("%s: all %d variants", combined.dataset_label, variants.item_count);
    document_add_heading(document, heading);

    Metric first_metric = variants.items[0]->config.is_balance_study ? METRIC_AB : METRIC_ACCURACY;
    for (int metric = first_metric; metric >= METRIC_ACCURACY; metric--) {
        Table *table = create_metric_table(allocations, &combined, metric, &(PublishedResults){});
        insert_axis_columns(table, &combined, axes, false);
        document_add_table(document, table);
        table_append_plain_text(table, plain_text);
    }
    ablation_add_figures(document, &combined, variants.items[0]->baseline_label, axes);
    if (!combined.baseline_indices) {
        return;
    }
    Table *gains = create_gain_table(allocations, &combined);
    insert_axis_columns(gains, &combined, axes, true);
    table_add_note(gains, "A variant is omitted if its results equal those of the first.");
    document_add_table(document, gains);
    Table *seed_counts = create_seed_count_table(allocations, &combined);
    if (seed_counts) {
        insert_axis_columns(seed_counts, &combined, axes, true);
        document_add_table(document, seed_counts);
    }
}

void ablation_add_sections(Document *document, const Results *results, StringBuffer *plain_text) {
    AUTO_FREE const DatasetResults **items = NEW(const DatasetResults *, results->dataset_count);
    for (int first_index = 0; first_index < results->dataset_count; first_index++) {
        const DatasetResults *first = &results->datasets[first_index];
        VariantList variants = {.items = items};
        for (int index = 0; index < results->dataset_count; index++) {
            if (have_same_dataset(first, &results->datasets[index])) {
                items[variants.item_count++] = &results->datasets[index];
            }
        }
        if (variants.item_count > 1 && items[0] == first) {
            add_section(document, results, variants, plain_text);
        }
    }
}
