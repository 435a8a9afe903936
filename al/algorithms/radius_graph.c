#include "al/algorithms/radius_graph.h"

#include "nn/math/projection.h"

static constexpr size_t MIN_PAIR_LIMIT = 4'000'000;

RadiusGraph radius_graph_init(Matrix points) {
    return (RadiusGraph){.distance_index =
                             distance_index_init(row_set_from_matrix(points), points.row_count)};
}

static void release_edges(RadiusGraph *graph) {
    if (!graph->is_borrowed) {
        free(graph->edge_offsets);
        free(graph->edges);
    }
    graph->edge_offsets = nullptr;
    graph->edges = nullptr;
    graph->is_borrowed = false;
}

void radius_graph_deinit(RadiusGraph *graph) {
    release_edges(graph);
    distance_index_deinit(&graph->distance_index);
}

const RadiusGraph *radius_graph_move_edges(RadiusGraph *graph, AllocationList *allocations) {
    RadiusGraph *source = ALLOCATION_LIST_NEW(allocations, RadiusGraph, 1);
    source->squared_radius = graph->squared_radius;
    source->edge_offsets = allocation_list_add(allocations, graph->edge_offsets);
    source->edges = allocation_list_add(allocations, graph->edges);
    graph->is_borrowed = true;
    return source;
}

void radius_graph_borrow_edges(RadiusGraph *graph, const RadiusGraph *source) {
    release_edges(graph);
    graph->squared_radius = source->squared_radius;
    graph->edge_offsets = source->edge_offsets;
    graph->edges = source->edges;
    graph->is_borrowed = true;
}

size_t radius_graph_get_max_pair_count(Matrix points) {
    return MAX(MIN_PAIR_LIMIT, (size_t)points.row_count * points.column_count / 8);
}

typedef struct {
    int source;
    Neighbor target;
} Pair;

// Aligned, so that the lists of different workers share no cache line.
typedef struct {
    alignas(CACHE_LINE_BYTES) Pair *pairs;
    size_t pair_count;
    size_t capacity;
} PairList;

typedef struct {
    const RowKernels *kernels;
    Matrix points;
    float squared_radius;
    PairList *worker_lists;
    size_t max_pair_count;
    size_t total_pair_count;
} PairSearch;

static bool collect_pairs(void *context, const DistanceBlock *block) {
    PairSearch *search = context;
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = search->kernels->find_indices_below(
        block->lower_bounds, block->column_count, search->squared_radius, nullptr, offsets);
    if (offset_count == 0) {
        return true;
    }
    PairList *list = &search->worker_lists[block->worker_index];
    if (list->pair_count + offset_count > list->capacity) {
        list->capacity = 2 * (list->pair_count + offset_count);
        list->pairs = memory_resize(list->pairs, list->capacity, sizeof(Pair));
    }
    size_t previous_count = list->pair_count;
    // The scan may be over projected points, so `block->query_row` is not the original row.
    const float *query_row = matrix_get_row(search->points, block->query_index);
    for (int i = 0; i < offset_count; i++) {
        int column = block->first_column + offsets[i];
        float distance = search->kernels->compute_squared_distance(
            query_row, matrix_get_row(search->points, column), search->points.column_count);
        if (distance < search->squared_radius) {
            list->pairs[list->pair_count++] =
                (Pair){.source = block->query_index,
                       .target = {.column = column, .squared_distance = distance}};
        }
    }
    size_t total_pair_count;
#pragma omp atomic capture
    {
        search->total_pair_count += list->pair_count - previous_count;
        total_pair_count = search->total_pair_count;
    }
    return total_pair_count <= search->max_pair_count;
}

static void pair_search_deinit(PairSearch *search) {
    for (int i = 0; i < cpu_get_thread_count(); i++) {
        free(search->worker_lists[i].pairs);
    }
}

// Scans a lower-dimensional projection if that is faster.
static void search_pairs(PairSearch *search) {
    Matrix projection = project_for_radius_search(search->points, search->squared_radius);
    [[maybe_unused]] AUTO_FREE float *projected_values = (float *)projection.data;
    Matrix scanned_points = projection.data ? projection : search->points;
    [[gnu::cleanup(distance_index_deinit)]] DistanceIndex index =
        distance_index_init(row_set_from_matrix(scanned_points), scanned_points.row_count);
    distance_index_scan(&index, index.points, SCAN_UPPER_TRIANGLE, collect_pairs, search);
}

// The order of a point's edges depends on the threads, but no result does.
static void store_edges(RadiusGraph *graph, const PairList *lists, int list_count) {
    int point_count = graph->distance_index.points.row_count;
    // A counting sort. Degrees go two entries ahead of their point, so that the prefix sums are the
    // write cursors one entry ahead, and those end as the offsets.
    size_t *offsets = NEW(size_t, point_count + 2);
    for (const PairList *list = lists; list < lists + list_count; list++) {
        for (size_t i = 0; i < list->pair_count; i++) {
            offsets[list->pairs[i].source + 2]++;
            offsets[list->pairs[i].target.column + 2]++;
        }
    }
    for (int i = 2; i < point_count + 2; i++) {
        offsets[i] += offsets[i - 1];
    }
    size_t *cursors = offsets + 1;
    Neighbor *edges = memory_allocate_aligned(offsets[point_count + 1] * sizeof(Neighbor));
    for (const PairList *list = lists; list < lists + list_count; list++) {
        for (size_t i = 0; i < list->pair_count; i++) {
            Pair pair = list->pairs[i];
            edges[cursors[pair.source]++] = pair.target;
            edges[cursors[pair.target.column]++] =
                (Neighbor){.column = pair.source, .squared_distance = pair.target.squared_distance};
        }
    }
    graph->edge_offsets = offsets;
    graph->edges = edges;
}

void radius_graph_connect(RadiusGraph *graph, float squared_radius, size_t max_pair_count) {
    release_edges(graph);
    graph->squared_radius = squared_radius;
    if (max_pair_count == 0) {
        return;
    }
    Matrix points = graph->distance_index.points.matrix;
    int worker_count = cpu_get_thread_count();
    AUTO_FREE PairList *lists = memory_allocate_aligned(worker_count * sizeof(PairList));
    memset(lists, 0, worker_count * sizeof(PairList));
    [[gnu::cleanup(pair_search_deinit)]] PairSearch search = {.kernels = row_kernels_get_current(),
                                                              .points = points,
                                                              .squared_radius = squared_radius,
                                                              .worker_lists = lists,
                                                              .max_pair_count = max_pair_count};
    if (squared_radius > 0) {
        // Holding one index at a time lowers peak memory, and building one costs far less than the
        // scan.
        distance_index_deinit(&graph->distance_index);
        search_pairs(&search);
        graph->distance_index = distance_index_init(row_set_from_matrix(points), points.row_count);
    }
    if (search.total_pair_count <= max_pair_count) {
        store_edges(graph, lists, worker_count);
    }
}

typedef struct {
    const RadiusGraph *graph;
    int *worker_counts; // worker_count x point_count
} BallScan;

static bool count_ball_members(void *context, const DistanceBlock *block) {
    const BallScan *scan = context;
    const DistanceIndex *index = &scan->graph->distance_index;
    float squared_radius = scan->graph->squared_radius;
    int *counts = scan->worker_counts + (size_t)block->worker_index * index->points.row_count;
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = index->quantized.kernels->find_indices_below(
        block->lower_bounds, block->column_count, squared_radius, nullptr, offsets);
    for (int i = 0; i < offset_count; i++) {
        int column = block->first_column + offsets[i];
        float upper_bound = block->lower_bounds[offsets[i]] + block->max_error;
        counts[column] +=
            upper_bound < squared_radius ||
            distance_index_compute_distance(index, block->query_row, column) < squared_radius;
    }
    return true;
}

static void add_counts_by_scan(const RadiusGraph *graph, const int *center_indices,
                               int center_count, int increment, int *counts) {
    const DistanceIndex *index = &graph->distance_index;
    size_t point_count = index->points.row_count;
    size_t worker_count = distance_index_get_worker_count(center_count);
    AUTO_FREE int *worker_counts = NEW(int, worker_count *point_count);
    BallScan scan = {.graph = graph, .worker_counts = worker_counts};
    RowSet centers = {
        .matrix = index->points.matrix, .row_indices = center_indices, .row_count = center_count};
    distance_index_scan(index, centers, SCAN_ALL, count_ball_members, &scan);
    for (size_t worker = 0; worker < worker_count; worker++) {
        for (size_t i = 0; i < point_count; i++) {
            counts[i] += increment * worker_counts[worker * point_count + i];
        }
    }
}

void radius_graph_add_counts(const RadiusGraph *graph, const int *center_indices, int center_count,
                             int increment, int *counts) {
    if (!graph->edge_offsets) {
        add_counts_by_scan(graph, center_indices, center_count, increment, counts);
        return;
    }
    for (int i = 0; i < center_count; i++) {
        int center = center_indices[i];
        counts[center] += increment;
        for (size_t j = graph->edge_offsets[center]; j < graph->edge_offsets[center + 1]; j++) {
            Neighbor edge = graph->edges[j];
            counts[edge.column] += edge.squared_distance < graph->squared_radius ? increment : 0;
        }
    }
}
