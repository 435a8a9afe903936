#include "al/algorithms/purity_radius.h"

#include <math.h>

#include "al/algorithms/kmeans.h"
#include "core/base/sort.h"

// A sample's 7.5th percentile, which is over three standard errors above its 5th.
static constexpr int SAMPLE_SIZE = 768;
static constexpr int SAMPLE_RANK = 58;
static constexpr int ESTIMATE_SAMPLE_SIZE = 1024;
static constexpr int MIN_KMEANS_SAMPLE_SIZE = 4096;
static constexpr int KMEANS_POINTS_PER_CLUSTER = 128;
// Between two points within the unit ball.
static constexpr float MAX_SQUARED_DISTANCE = 4;

// Bisecting [0, 1.1] down to 0.05 visits only multiples of 1.1 / 32, so one histogram of the
// distances serves all steps.
static constexpr int BIN_COUNT = 32;
static constexpr double BIN_WIDTH = 1.1 / BIN_COUNT;

typedef struct {
    const DistanceIndex *index;
    const int *query_indices;
    const int *assignments;
    double *min_distances; // for each query
} OtherClusterSearch;

static bool find_nearest_in_other_cluster(void *context, const DistanceBlock *block) {
    const OtherClusterSearch *search = context;
    double *min_distance = &search->min_distances[block->query_index];
    int query_cluster = search->assignments[search->query_indices[block->query_index]];
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = search->index->quantized.kernels->find_indices_below(
        block->lower_bounds, block->column_count, (float)*min_distance, nullptr, offsets);
    for (int i = 0; i < offset_count; i++) {
        int column = block->first_column + offsets[i];
        if (search->assignments[column] != query_cluster &&
            block->lower_bounds[offsets[i]] < *min_distance) {
            float distance =
                distance_index_compute_distance(search->index, block->query_row, column);
            *min_distance = fmin(*min_distance, distance);
        }
    }
    return true;
}

// For `sample_size` evenly spaced points, the squared distance to the nearest point of another
// cluster, sorted. The caller frees the result.
static double *scan_other_cluster_distances(const DistanceIndex *index, const int *assignments,
                                            int sample_size) {
    AUTO_FREE int *query_indices = NEW(int, sample_size);
    AUTO_FREE double *distances = NEW(double, sample_size);
    for (int i = 0; i < sample_size; i++) {
        query_indices[i] = range_get_partition(index->points.row_count, i, sample_size).first;
        distances[i] = INFINITY;
    }
    OtherClusterSearch search = {.index = index,
                                 .query_indices = query_indices,
                                 .assignments = assignments,
                                 .min_distances = distances};
    RowSet queries = {
        .matrix = index->points.matrix, .row_indices = query_indices, .row_count = sample_size};
    distance_index_scan(index, queries, SCAN_ALL, find_nearest_in_other_cluster, &search);
    sort_doubles(distances, sample_size);
    return TAKE(distances);
}

static float scan_purity_radius(const DistanceIndex *index, const int *assignments,
                                int sample_size) {
    AUTO_FREE double *distances = scan_other_cluster_distances(index, assignments, sample_size);
    double percentile = distances[sample_size / 20];
    return isinf(percentile) ? MAX_SQUARED_DISTANCE : (float)percentile;
}

// Each point's cluster, for k-means on a sample. The caller frees the result.
static int *assign_to_sample_clusters(Matrix points, int cluster_count, Rng rng) {
    int sample_size = MAX(MIN_KMEANS_SAMPLE_SIZE, KMEANS_POINTS_PER_CLUSTER * cluster_count);
    sample_size = MIN(sample_size, points.row_count);
    AUTO_FREE int *row_indices = create_index_range(points.row_count);
    rng_sample(&rng, row_indices, points.row_count, sample_size);
    AUTO_FREE float *values = matrix_gather_rows(points, row_indices, sample_size);
    Matrix sample = {.data = values, .row_count = sample_size, .column_count = points.column_count};
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
        kmeans_fit(sample, cluster_count, 1, rng);
    Matrix centers = {
        .data = clusters.centers, .row_count = cluster_count, .column_count = points.column_count};
    AUTO_FREE Neighbor *nearest =
        neighbors_find_nearest(row_set_from_matrix(centers), row_set_from_matrix(points), 1, false);
    int *assignments = NEW(int, points.row_count);
    for (int i = 0; i < points.row_count; i++) {
        assignments[i] = nearest[i].column;
    }
    return assignments;
}

float estimate_purity_radius(Matrix points, int cluster_count, Rng rng) {
    AUTO_FREE int *assignments = assign_to_sample_clusters(points, cluster_count, rng);
    [[gnu::cleanup(distance_index_deinit)]] DistanceIndex index =
        distance_index_init(row_set_from_matrix(points), points.row_count);
    return scan_purity_radius(&index, assignments, MIN(ESTIMATE_SAMPLE_SIZE, points.row_count));
}

// The distances of scan_other_cluster_distances for all points, from the stored edges. It is
// infinite for a point without such an edge.
static double *read_other_cluster_distances(const RadiusGraph *graph, const int *assignments) {
    int point_count = graph->distance_index.points.row_count;
    double *distances = NEW(double, point_count);
    for (int i = 0; i < point_count; i++) {
        distances[i] = INFINITY;
        for (size_t j = graph->edge_offsets[i]; j < graph->edge_offsets[i + 1]; j++) {
            if (assignments[graph->edges[j].column] != assignments[i]) {
                distances[i] = fmin(distances[i], graph->edges[j].squared_distance);
            }
        }
    }
    sort_doubles(distances, point_count);
    return distances;
}

// A sample gives a radius that is slightly too large. The edges at that radius contain the exact
// percentile, and serve for the covering too, which takes one scan of all pairs in place of three.
void radius_graph_connect_by_purity(RadiusGraph *graph, const int *assignments,
                                    size_t max_pair_count) {
    int point_count = graph->distance_index.points.row_count;
    int rank = point_count / 20;
    if (point_count > 4 * SAMPLE_SIZE) {
        AUTO_FREE double *distances =
            scan_other_cluster_distances(&graph->distance_index, assignments, SAMPLE_SIZE);
        bool has_other_cluster = !isinf(distances[0]);
        radius_graph_connect(graph, nextafterf((float)distances[SAMPLE_RANK], INFINITY),
                             has_other_cluster ? max_pair_count : 0);
    }
    if (graph->edge_offsets) {
        AUTO_FREE double *distances = read_other_cluster_distances(graph, assignments);
        if (!isinf(distances[rank])) {
            graph->squared_radius = (float)distances[rank];
            return;
        }
    }
    float squared_radius = scan_purity_radius(&graph->distance_index, assignments, point_count);
    radius_graph_connect(graph, squared_radius, max_pair_count);
}

// The points around one center, by distance.
typedef struct {
    int point_counts[BIN_COUNT];
    int matching_counts[BIN_COUNT]; // of the points whose predicted label is the center's
} DistanceHistogram;

typedef struct {
    const DistanceIndex *points;
    const int *predicted_labels;
    const int *center_labels;
    DistanceHistogram *histograms; // for each center
} HistogramScan;

// BIN_COUNT for a distance beyond the last bin.
static int get_bin(float squared_distance) {
    return (int)fmin(sqrt(fmax(squared_distance, 0)) / BIN_WIDTH, BIN_COUNT);
}

static bool update_histogram(void *context, const DistanceBlock *block) {
    const HistogramScan *scan = context;
    DistanceHistogram *histogram = &scan->histograms[block->query_index];
    int center_label = scan->center_labels[block->query_index];
    for (int i = 0; i < block->column_count; i++) {
        int column = block->first_column + i;
        int bin = get_bin(block->lower_bounds[i]);
        if (bin < BIN_COUNT && bin != get_bin(block->lower_bounds[i] + block->max_error)) {
            bin = get_bin(distance_index_compute_distance(scan->points, block->query_row, column));
        }
        if (bin < BIN_COUNT) {
            histogram->point_counts[bin]++;
            histogram->matching_counts[bin] += scan->predicted_labels[column] == center_label;
        }
    }
    return true;
}

static double bisect_radius(const DistanceHistogram *histogram, double min_purity) {
    int low = 0;
    int high = BIN_COUNT;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        int point_count = 0;
        int matching_count = 0;
        for (int bin = 0; bin < middle; bin++) {
            point_count += histogram->point_counts[bin];
            matching_count += histogram->matching_counts[bin];
        }
        if (matching_count >= min_purity * point_count) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return (low + high) * BIN_WIDTH / 2;
}

void find_pure_radii(const DistanceIndex *points, const int *predicted_labels, RowSet centers,
                     const int *center_labels, double min_purity, double *radii) {
    AUTO_FREE DistanceHistogram *histograms = NEW(DistanceHistogram, centers.row_count);
    HistogramScan scan = {.points = points,
                          .predicted_labels = predicted_labels,
                          .center_labels = center_labels,
                          .histograms = histograms};
    distance_index_scan(points, centers, SCAN_ALL, update_histogram, &scan);
    for (int i = 0; i < centers.row_count; i++) {
        radii[i] = bisect_radius(&histograms[i], min_purity);
    }
}
