#include "al/algorithms/kmeans.h"

#include <math.h>

#include "al/algorithms/greedy_seeding.h"
#include "core/base/memory.h"
#include "core/base/sort.h"

static constexpr int MAX_ITERATION_COUNT = 300;
// On image embeddings, all later iterations together lower the inertia by less than 1%.
static constexpr double DEFAULT_TOLERANCE = 2e-4;

void kmeans_result_deinit(KMeansResult *result) {
    free(result->centers);
    free(result->assignments);
    free(result->cluster_sizes);
    *result = (KMeansResult){};
}

static bool range_contains(Range range, int index) {
    return index >= range.first && index < range.end;
}

static void add_scaled_row(double *sum, const float *row, int column_count, double scale) {
#pragma omp simd
    for (int j = 0; j < column_count; j++) {
        sum[j] += scale * row[j];
    }
}

// Updates the assignments, the sizes and the clusters' `sums` for the points whose nearest center
// has changed. Each thread owns a range of clusters, so the order of the additions is fixed.
static void update_assignments(Matrix points, KMeansResult *result, const Neighbor *nearest,
                               double *sums) {
    int worker_count = cpu_get_thread_count();
    size_t dimension = points.column_count;
#pragma omp parallel for schedule(static, 1)
    for (int worker = 0; worker < worker_count; worker++) {
        Range clusters = range_get_partition(result->cluster_count, worker, worker_count);
        for (int i = 0; i < points.row_count; i++) {
            int old_cluster = result->assignments[i];
            int new_cluster = nearest[i].column;
            if (old_cluster == new_cluster) {
                continue;
            }
            const float *row = matrix_get_row(points, i);
            if (range_contains(clusters, old_cluster)) {
                add_scaled_row(sums + old_cluster * dimension, row, points.column_count, -1);
                result->cluster_sizes[old_cluster]--;
            }
            if (range_contains(clusters, new_cluster)) {
                add_scaled_row(sums + new_cluster * dimension, row, points.column_count, 1);
                result->cluster_sizes[new_cluster]++;
            }
        }
    }
    for (int i = 0; i < points.row_count; i++) {
        result->assignments[i] = nearest[i].column;
    }
}

static int find_farthest_point(const Neighbor *nearest, int point_count) {
    int farthest = 0;
    for (int i = 1; i < point_count; i++) {
        if (nearest[i].squared_distance > nearest[farthest].squared_distance) {
            farthest = i;
        }
    }
    return farthest;
}

// An empty cluster restarts at the point that is farthest from its center, as in scikit-learn.
static void update_centers(Matrix points, KMeansResult *result, Neighbor *nearest,
                           const double *sums) {
    size_t dimension = points.column_count;
    bool has_positive_distance = true;
    for (int c = 0; c < result->cluster_count; c++) {
        float *center = result->centers + c * dimension;
        if (result->cluster_sizes[c] > 0) {
            for (size_t j = 0; j < dimension; j++) {
                center[j] = (float)(sums[c * dimension + j] / result->cluster_sizes[c]);
            }
        } else if (has_positive_distance) {
            int farthest = find_farthest_point(nearest, points.row_count);
            has_positive_distance = nearest[farthest].squared_distance > 0;
            if (has_positive_distance) {
                memcpy(center, matrix_get_row(points, farthest), dimension * sizeof(float));
                nearest[farthest] = (Neighbor){.column = c, .squared_distance = 0};
            }
        }
    }
}

// A point whose center did not move can only change to a center that did.
static void update_nearest_centers(Matrix points, Matrix centers, Matrix previous_centers,
                                   Neighbor *nearest) {
    AUTO_FREE bool *has_moved = NEW(bool, centers.row_count);
    AUTO_FREE int *moved_indices = NEW(int, centers.row_count);
    RowSet moved_centers = {.matrix = centers, .row_indices = moved_indices};
    for (int c = 0; c < centers.row_count; c++) {
        has_moved[c] = memcmp(matrix_get_row(centers, c), matrix_get_row(previous_centers, c),
                              centers.column_count * sizeof(float)) != 0;
        if (has_moved[c]) {
            moved_indices[moved_centers.row_count++] = c;
        }
    }
    AUTO_FREE int *stale_indices = memory_allocate_aligned(points.row_count * sizeof(int));
    AUTO_FREE int *current_indices = memory_allocate_aligned(points.row_count * sizeof(int));
    RowSet stale_points = {.matrix = points, .row_indices = stale_indices};
    RowSet current_points = {.matrix = points, .row_indices = current_indices};
    for (int i = 0; i < points.row_count; i++) {
        if (has_moved[nearest[i].column]) {
            nearest[i].squared_distance = INFINITY;
            stale_indices[stale_points.row_count++] = i;
        } else {
            current_indices[current_points.row_count++] = i;
        }
    }
    AUTO_FREE int *center_indices = create_index_range(centers.row_count);
    RowSet all_centers = {
        .matrix = centers, .row_indices = center_indices, .row_count = centers.row_count};
    neighbors_update_nearest(all_centers, stale_points, nearest);
    neighbors_update_nearest(moved_centers, current_points, nearest);
}

// With zero centers, and no point assigned.
static KMeansResult kmeans_result_init(Matrix points, int cluster_count) {
    KMeansResult result = {.cluster_count = cluster_count,
                           .centers = NEW(float, (size_t)cluster_count *points.column_count),
                           .assignments = NEW(int, points.row_count),
                           .cluster_sizes = NEW(int, cluster_count),
                           .inertia = INFINITY};
    for (int i = 0; i < points.row_count; i++) {
        result.assignments[i] = -1;
    }
    return result;
}

// Starts from `result->centers`. `nearest` holds each point's nearest center, and is updated.
static void run_lloyd_iterations(Matrix points, KMeansResult *result, Neighbor *nearest,
                                 double tolerance) {
    size_t value_count = (size_t)result->cluster_count * points.column_count;
    AUTO_FREE double *sums = NEW(double, value_count);
    AUTO_FREE float *previous_values = NEW(float, value_count);
    Matrix centers = {.data = result->centers,
                      .row_count = result->cluster_count,
                      .column_count = points.column_count};
    Matrix previous_centers = centers;
    previous_centers.data = previous_values;
    for (int iteration = 1;; iteration++) {
        double inertia = neighbors_sum_distances(nearest, points.row_count);
        double decrease = result->inertia - inertia;
        result->inertia = inertia;
        update_assignments(points, result, nearest, sums);
        if (iteration == MAX_ITERATION_COUNT || decrease <= tolerance * inertia || inertia == 0) {
            return;
        }
        memcpy(previous_values, result->centers, value_count * sizeof(float));
        update_centers(points, result, nearest, sums);
        update_nearest_centers(points, centers, previous_centers, nearest);
    }
}

// Moves the arrays out of a variable that has a cleanup.
static KMeansResult take_result(KMeansResult *result) {
    KMeansResult taken = *result;
    *result = (KMeansResult){};
    return taken;
}

KMeansResult kmeans_fit_from_centers(Matrix points, Matrix initial_centers, double tolerance) {
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult result =
        kmeans_result_init(points, initial_centers.row_count);
    size_t value_count = (size_t)initial_centers.row_count * initial_centers.column_count;
    memcpy(result.centers, initial_centers.data, value_count * sizeof(float));
    AUTO_FREE Neighbor *nearest = neighbors_find_nearest(row_set_from_matrix(initial_centers),
                                                         row_set_from_matrix(points), 1, false);
    run_lloyd_iterations(points, &result, nearest, tolerance);
    return take_result(&result);
}

KMeansResult kmeans_fit(Matrix points, int cluster_count, int restart_count, Rng rng) {
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult best = {};
    for (int restart = 0; restart < restart_count; restart++) {
        [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult result =
            kmeans_result_init(points, cluster_count);
        AUTO_FREE Neighbor *nearest = greedy_seeding_select_centers(
            points, cluster_count, rng_derive_by_index(rng, restart), result.centers);
        run_lloyd_iterations(points, &result, nearest, DEFAULT_TOLERANCE);
        if (restart == 0 || result.inertia < best.inertia) {
            kmeans_result_deinit(&best);
            best = take_result(&result);
        }
    }
    return take_result(&best);
}
