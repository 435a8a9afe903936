#include "al/algorithms/adjacency_lists.h"

#include "core/base/memory.h"

// Deltas are varints: seven bits in each byte, whose high bit is set if another byte follows.
static constexpr int VARINT_BITS = 7;
static constexpr unsigned VARINT_CONTINUATION = 1 << VARINT_BITS;
static constexpr int MAX_VARINT_BYTES = 5;
static constexpr int MIN_GROWTH_BYTES = 24;

// Ascending indices, stored as their differences.
typedef struct {
    unsigned char *bytes;
    int length;
    int capacity;
    int last_index;
} DeltaList;

typedef struct AdjacencyRow {
    DeltaList lower_targets;
    DeltaList higher_targets;
    DeltaList higher_sources; // adjacency_lists_finish transposes these into `lower_targets`
} AdjacencyRow;

// Returns the number of bytes by which the capacity grew.
static int delta_list_append(DeltaList *list, int index) {
    int growth_bytes = 0;
    if (list->length + MAX_VARINT_BYTES > list->capacity) {
        growth_bytes = list->length / 4 + MIN_GROWTH_BYTES;
        list->capacity += growth_bytes;
        list->bytes = memory_resize(list->bytes, list->capacity, 1);
    }
    unsigned delta = (unsigned)(index - list->last_index);
    while (delta >= VARINT_CONTINUATION) {
        list->bytes[list->length++] = (unsigned char)(delta | VARINT_CONTINUATION);
        delta >>= VARINT_BITS;
    }
    list->bytes[list->length++] = (unsigned char)delta;
    list->last_index = index;
    return growth_bytes;
}

// Returns the number of indices.
static int delta_list_decode(const DeltaList *list, int *indices) {
    int index_count = 0;
    int index = 0;
    int shift = 0;
    for (int offset = 0; offset < list->length; offset++) {
        unsigned byte = list->bytes[offset];
        index += (int)((byte & (VARINT_CONTINUATION - 1)) << shift);
        shift = byte & VARINT_CONTINUATION ? shift + VARINT_BITS : 0;
        if (shift == 0) {
            indices[index_count++] = index;
        }
    }
    return index_count;
}

AdjacencyLists adjacency_lists_init(int row_count, size_t max_bytes) {
    return (AdjacencyLists){.rows = NEW(AdjacencyRow, row_count),
                            .row_count = row_count,
                            .max_bytes = max_bytes,
                            .is_building = true};
}

// Appends the columns whose lower bound is below `column_thresholds` or, if that is nullptr, below
// `threshold`. Returns the number of bytes by which the capacity grew.
static int append_columns_below(DeltaList *list, const RowKernels *kernels,
                                const DistanceBlock *block, float threshold,
                                const float *column_thresholds) {
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = kernels->find_indices_below(block->lower_bounds, block->column_count,
                                                   threshold, column_thresholds, offsets);
    int growth_bytes = 0;
    for (int i = 0; i < offset_count; i++) {
        growth_bytes += delta_list_append(list, block->first_column + offsets[i]);
    }
    return growth_bytes;
}

void adjacency_lists_add_block(AdjacencyLists *lists, const RowKernels *kernels,
                               const DistanceBlock *block, const float *thresholds) {
    size_t allocated_bytes;
#pragma omp atomic read
    allocated_bytes = lists->allocated_bytes;
    if (allocated_bytes > lists->max_bytes) {
        return;
    }
    AdjacencyRow *row = &lists->rows[block->query_index];
    int growth_bytes = append_columns_below(&row->higher_targets, kernels, block, 0,
                                            thresholds + block->first_column);
    growth_bytes += append_columns_below(&row->higher_sources, kernels, block,
                                         thresholds[block->query_index], nullptr);
    if (growth_bytes > 0) {
#pragma omp atomic
        lists->allocated_bytes += (size_t)growth_bytes;
    }
}

void adjacency_lists_finish(AdjacencyLists *lists) {
    lists->is_building = false;
    lists->is_complete = lists->allocated_bytes <= lists->max_bytes;
    if (!lists->is_complete) {
        adjacency_lists_deinit(lists);
        return;
    }
    AUTO_FREE int *source_indices = NEW(int, lists->row_count);
    for (int target = 0; target < lists->row_count; target++) {
        DeltaList *sources = &lists->rows[target].higher_sources;
        int source_count = delta_list_decode(sources, source_indices);
        for (int i = 0; i < source_count; i++) {
            delta_list_append(&lists->rows[source_indices[i]].lower_targets, target);
        }
        free(sources->bytes);
        *sources = (DeltaList){};
    }
}

void adjacency_lists_deinit(AdjacencyLists *lists) {
    for (int i = 0; lists->rows && i < lists->row_count; i++) {
        free(lists->rows[i].lower_targets.bytes);
        free(lists->rows[i].higher_targets.bytes);
        free(lists->rows[i].higher_sources.bytes);
    }
    free(lists->rows);
    lists->rows = nullptr;
}

int *adjacency_lists_decode_row(const AdjacencyLists *lists, int row_index, int *target_count) {
    const AdjacencyRow *row = &lists->rows[row_index];
    size_t max_count = (size_t)row->lower_targets.length + row->higher_targets.length + 1;
    int *targets = memory_resize(nullptr, max_count, sizeof(int));
    int lower_count = delta_list_decode(&row->lower_targets, targets);
    targets[lower_count] = row_index;
    int higher_count = delta_list_decode(&row->higher_targets, targets + lower_count + 1);
    *target_count = lower_count + 1 + higher_count;
    return targets;
}
