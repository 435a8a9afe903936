#include "al/algorithms/neighbors.h"

#include <math.h>

#include "core/base/memory.h"

typedef struct {
    const DistanceIndex *index;
    Neighbor *neighbors; // k for each query, sorted
    int k;
    bool exclude_self;
} NeighborSearch;

// Drops the last of the `k` entries.
static void insert_sorted(Neighbor *list, int k, Neighbor neighbor) {
    int position = k - 1;
    while (position > 0 && list[position - 1].squared_distance > neighbor.squared_distance) {
        list[position] = list[position - 1];
        position--;
    }
    list[position] = neighbor;
}

// A limit that at least `k` of the block's distances are below: the maximum of the minima of `k`
// partitions. It is cheap, and avoids most of the exact distances in a query's first block.
static float compute_initial_limit(const RowKernels *kernels, const DistanceBlock *block, int k) {
    if (k > block->column_count) {
        return INFINITY;
    }
    float limit = -INFINITY;
    for (int i = 0; i < k; i++) {
        Range range = range_get_partition(block->column_count, i, k);
        float min_bound =
            kernels->find_min(block->lower_bounds + range.first, range.end - range.first);
        limit = fmaxf(limit, min_bound);
    }
    return limit + block->max_error;
}

static bool update_neighbors(void *context, const DistanceBlock *block) {
    const NeighborSearch *search = context;
    const RowKernels *kernels = search->index->quantized.kernels;
    Neighbor *list = search->neighbors + (size_t)block->query_index * search->k;
    const Neighbor *farthest = list + search->k - 1;
    float limit = farthest->squared_distance;
    if (isinf(limit)) {
        limit = compute_initial_limit(kernels, block, search->k + search->exclude_self);
    }
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = kernels->find_indices_below(block->lower_bounds, block->column_count, limit,
                                                   nullptr, offsets);
    for (int i = 0; i < offset_count && farthest->squared_distance > 0; i++) {
        int column = block->first_column + offsets[i];
        if (block->lower_bounds[offsets[i]] >= farthest->squared_distance ||
            (search->exclude_self && column == block->query_index)) {
            continue;
        }
        float distance = distance_index_compute_distance(search->index, block->query_row, column);
        if (distance < farthest->squared_distance) {
            insert_sorted(list, search->k,
                          (Neighbor){.column = column, .squared_distance = distance});
        }
    }
    return farthest->squared_distance > 0;
}

Neighbor *neighbors_find_nearest(RowSet points, RowSet queries, int k, bool exclude_self) {
    size_t neighbor_count = (size_t)queries.row_count * k;
    AUTO_FREE Neighbor *neighbors = NEW(Neighbor, neighbor_count);
    if (k == 0) {
        return TAKE(neighbors);
    }
    for (size_t i = 0; i < neighbor_count; i++) {
        neighbors[i].squared_distance = INFINITY;
    }
    [[gnu::cleanup(distance_index_deinit)]] DistanceIndex index =
        distance_index_init(points, points.row_count);
    NeighborSearch search = {
        .index = &index, .neighbors = neighbors, .k = k, .exclude_self = exclude_self};
    distance_index_scan(&index, queries, SCAN_ALL, update_neighbors, &search);
    return TAKE(neighbors);
}

void neighbors_update_nearest(RowSet points, RowSet queries, Neighbor *nearest) {
    if (points.row_count == 0 || queries.row_count == 0) {
        return;
    }
    AUTO_FREE Neighbor *candidates = neighbors_find_nearest(points, queries, 1, false);
    for (int i = 0; i < queries.row_count; i++) {
        Neighbor candidate = {.column = points.row_indices[candidates[i].column],
                              .squared_distance = candidates[i].squared_distance};
        Neighbor *current = &nearest[queries.row_indices[i]];
        bool wins_tie = candidate.squared_distance == current->squared_distance &&
                        candidate.column < current->column;
        if (candidate.squared_distance < current->squared_distance || wins_tie) {
            *current = candidate;
        }
    }
}

double neighbors_sum_distances(const Neighbor *neighbors, int neighbor_count) {
    double sum = 0;
    for (int i = 0; i < neighbor_count; i++) {
        sum += neighbors[i].squared_distance;
    }
    return sum;
}

static float *create_infinite_distances(int distance_count) {
    float *distances = NEW(float, distance_count);
    for (int i = 0; i < distance_count; i++) {
        distances[i] = INFINITY;
    }
    return distances;
}

float *neighbors_compute_min_distances(Matrix matrix, const int *center_indices, int center_count) {
    if (center_count == 0) {
        return create_infinite_distances(matrix.row_count);
    }
    RowSet centers = {.matrix = matrix, .row_indices = center_indices, .row_count = center_count};
    AUTO_FREE Neighbor *nearest =
        neighbors_find_nearest(centers, row_set_from_matrix(matrix), 1, false);
    float *distances = NEW(float, matrix.row_count);
    for (int i = 0; i < matrix.row_count; i++) {
        distances[i] = nearest[i].squared_distance;
    }
    return distances;
}

typedef struct {
    const DistanceIndex *index;
    float *min_distances; // for each query
} ClosestPairSearch;

static bool update_min_positive_distance(void *context, const DistanceBlock *block) {
    const ClosestPairSearch *search = context;
    float *min_distance = &search->min_distances[block->query_index];
    for (int i = 0; i < block->column_count; i++) {
        if (block->lower_bounds[i] >= *min_distance) {
            continue;
        }
        float distance = distance_index_compute_distance(search->index, block->query_row,
                                                         block->first_column + i);
        if (distance > 0 && distance < *min_distance) {
            *min_distance = distance;
        }
    }
    return true;
}

float neighbors_find_min_positive_distance(RowSet points) {
    if (points.row_count == 0) {
        return INFINITY;
    }
    [[gnu::cleanup(distance_index_deinit)]] DistanceIndex index =
        distance_index_init(points, points.row_count);
    AUTO_FREE float *min_distances = create_infinite_distances(points.row_count);
    ClosestPairSearch search = {.index = &index, .min_distances = min_distances};
    distance_index_scan(&index, points, SCAN_UPPER_TRIANGLE, update_min_positive_distance, &search);
    return index.quantized.kernels->find_min(min_distances, points.row_count);
}
