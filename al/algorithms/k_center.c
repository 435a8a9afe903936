// A candidate's distance can only fall as it is compared with more centers. So it is compared only
// while it is at the top of the heap, and most candidates are compared with a few hundred centers.
#include "al/algorithms/k_center.h"

#include <omp.h>

#include "al/algorithms/heap.h"
#include "al/algorithms/neighbors.h"
#include "core/base/context.h"
#include "core/base/exception.h"
#include "core/base/memory.h"

// All candidates are compared with this many centers at the start.
static constexpr int INITIAL_CENTER_COUNT = 512;
static constexpr int BATCH_SIZE_PER_WORKER = 16;

typedef struct {
    RowSet candidates;
    DistanceIndex centers;
    Heap heap;            // upper bounds on the candidates' squared distances
    int *compared_counts; // for each candidate, the number of centers that its bound includes
    HeapEntry *batch;
    QuantizedMatrix *worker_scratch;
} KCenterSearch;

static void compare_with_initial_centers(KCenterSearch *search) {
    RowSet centers = search->centers.points;
    centers.row_count = MIN(centers.row_count, INITIAL_CENTER_COUNT);
    AUTO_FREE Neighbor *nearest = neighbors_find_nearest(centers, search->candidates, 1, false);
    for (int i = 0; i < search->candidates.row_count; i++) {
        heap_push(&search->heap, i, nearest[i].squared_distance);
        search->compared_counts[i] = centers.row_count;
    }
}

static bool is_top_distance_exact(const KCenterSearch *search) {
    HeapEntry top = search->heap.entries[0];
    return search->compared_counts[top.item] == search->centers.points.row_count || top.value == 0;
}

// Compares each of the top candidates with its next block of centers.
static void tighten_top_bounds(KCenterSearch *search) {
    int center_count = search->centers.points.row_count;
    int max_batch_size = BATCH_SIZE_PER_WORKER * cpu_get_thread_count();
    int batch_size = 0;
    int pending_pair_count = 0;
    while (batch_size < max_batch_size && search->heap.entry_count > 0 &&
           !is_top_distance_exact(search)) {
        HeapEntry entry = heap_pop(&search->heap);
        search->batch[batch_size++] = entry;
        pending_pair_count += center_count - search->compared_counts[entry.item];
    }
    Exception exception = {};
#pragma omp parallel for schedule(dynamic) if (pending_pair_count > 2 * DISTANCE_BLOCK_SIZE)
    for (int i = 0; i < batch_size; i++) {
        HeapEntry *entry = &search->batch[i];
        int first_center = search->compared_counts[entry->item];
        int block_size = MIN(DISTANCE_BLOCK_SIZE, center_count - first_center);
        float min_distance = (float)entry->value;
        CATCH_EXCEPTION(&exception,
                        distance_index_update_min_distance(
                            &search->centers, &search->worker_scratch[omp_get_thread_num()],
                            row_set_get_row(search->candidates, entry->item), first_center,
                            block_size, &min_distance));
        entry->value = min_distance;
        search->compared_counts[entry->item] += block_size;
    }
    exception_rethrow(&exception);
    for (int i = 0; i < batch_size; i++) {
        heap_push(&search->heap, search->batch[i].item, search->batch[i].value);
    }
}

static void search_deinit(KCenterSearch *search) {
    for (int i = 0; i < cpu_get_thread_count(); i++) {
        quantized_matrix_deinit(&search->worker_scratch[i]);
    }
    distance_index_deinit(&search->centers);
    heap_deinit(&search->heap);
}

void k_center_select(Matrix points, const int *center_indices, int center_count,
                     const int *candidate_indices, int candidate_count, int budget,
                     int *selected_indices) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    int worker_count = cpu_get_thread_count();
    int max_batch_size = BATCH_SIZE_PER_WORKER * worker_count;
    int *all_center_indices = ALLOCATION_LIST_NEW(&allocations, int, center_count + budget);
    memcpy(all_center_indices, center_indices, center_count * sizeof(int));
    RowSet centers = {
        .matrix = points, .row_indices = all_center_indices, .row_count = center_count};
    [[gnu::cleanup(search_deinit)]] KCenterSearch search = {
        .candidates = {.matrix = points,
                       .row_indices = candidate_indices,
                       .row_count = candidate_count},
        .centers = distance_index_init(centers, center_count + budget),
        .heap = heap_init(candidate_count),
        .compared_counts = ALLOCATION_LIST_NEW(&allocations, int, candidate_count),
        .batch = ALLOCATION_LIST_NEW(&allocations, HeapEntry, max_batch_size),
        .worker_scratch = ALLOCATION_LIST_NEW(&allocations, QuantizedMatrix, worker_count),
    };
    for (int i = 0; i < worker_count; i++) {
        search.worker_scratch[i] =
            quantized_matrix_init(search.centers.quantized.kernels, 1, points.column_count, false);
    }

    compare_with_initial_centers(&search);
    for (int i = 0; i < budget; i++) {
        context_throw_if_canceled();
        while (!is_top_distance_exact(&search)) {
            tighten_top_bounds(&search);
        }
        selected_indices[i] = candidate_indices[heap_pop(&search.heap).item];
        all_center_indices[center_count + i] = selected_indices[i];
        distance_index_append(&search.centers);
    }
}
