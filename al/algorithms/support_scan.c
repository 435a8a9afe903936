#include "al/algorithms/support_scan.h"

#include "core/base/exception.h"
#include "core/base/memory.h"

// One worker's columns. Splitting the columns, not the candidates, reads the index only once.
typedef struct {
    const SupportScanConfig *config;
    Support *supports; // for each candidate
} PartScan;

static bool append_block_entries(void *context, const DistanceBlock *block) {
    const PartScan *scan = context;
    const SupportScanConfig *config = scan->config;
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = config->index->quantized.kernels->find_indices_below(
        block->lower_bounds, block->column_count, 0, config->thresholds + block->first_column,
        offsets);
    if (offset_count == 0) {
        return true;
    }
    float distances[DISTANCE_BLOCK_SIZE];
    distance_index_estimate_distances(config->index, block, distances);
    Support *support = &scan->supports[block->query_index];
    // The capacity is a power of two, so most resizes move nothing.
    size_t capacity = DISTANCE_BLOCK_SIZE;
    while (capacity < (size_t)support->entry_count + offset_count) {
        capacity *= 2;
    }
    support->entries = memory_resize(support->entries, capacity, sizeof(SupportEntry));
    SupportEntry *entries = support->entries + support->entry_count;
    support->entry_count += offset_count;
    for (int i = 0; i < offset_count; i++) {
        int column = block->first_column + offsets[i];
        float distance =
            config->uses_f32_distances
                ? distance_index_compute_distance(config->index, block->query_row, column)
                : distances[offsets[i]];
        entries[i] = (SupportEntry){
            .point_index = column,
            .kernel_value = coverage_kernel_evaluate(config->kernel, distance),
        };
    }
    return true;
}

typedef struct {
    Support *supports; // part_count x candidate_count
    int part_count;
    int candidate_count;
} PartialSupports;

static void partial_supports_deinit(PartialSupports *parts) {
    for (int i = 0; i < parts->part_count * parts->candidate_count; i++) {
        free(parts->supports[i].entries);
    }
    free(parts->supports);
}

// Moves the candidate's entries out of `parts`.
static Support concatenate_parts(PartialSupports *parts, int candidate) {
    size_t entry_count = 0;
    for (int part = 0; part < parts->part_count; part++) {
        entry_count += parts->supports[part * parts->candidate_count + candidate].entry_count;
    }
    Support result = {.entries = memory_resize(nullptr, entry_count, sizeof(SupportEntry))};
    for (int part = 0; part < parts->part_count; part++) {
        Support *support = &parts->supports[part * parts->candidate_count + candidate];
        AUTO_FREE SupportEntry *entries = TAKE(support->entries);
        for (int i = 0; i < support->entry_count; i++) {
            result.entries[result.entry_count++] = entries[i];
        }
    }
    return result;
}

void support_scan_run(const SupportScanConfig *config, RowSet candidates, Support *supports) {
    int part_count = cpu_get_thread_count();
    [[gnu::cleanup(partial_supports_deinit)]] PartialSupports parts = {
        .supports = NEW(Support, (size_t)part_count * candidates.row_count),
        .part_count = part_count,
        .candidate_count = candidates.row_count,
    };
    Exception exception = {};
#pragma omp parallel for
    for (int part = 0; part < part_count; part++) {
        PartScan scan = {.config = config,
                         .supports = parts.supports + (size_t)part * candidates.row_count};
        Range columns = range_get_partition(config->index->points.row_count, part, part_count);
        CATCH_EXCEPTION(&exception, distance_index_scan_columns(config->index, candidates, columns,
                                                                append_block_entries, &scan));
    }
    exception_rethrow(&exception);
    for (int i = 0; i < candidates.row_count; i++) {
        supports[i] = concatenate_parts(&parts, i);
    }
}
