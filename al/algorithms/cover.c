#include "al/algorithms/cover.h"

struct Cover {
    CoverProblem problem;
    CoverageSearch *search; // of an approximate covering, which has none of the arrays below
    bool *is_covered;
    int *gains;
    int *ball_counts;           // scratch; all 0 between calls
    int *newly_covered_indices; // scratch
};

static CoverageSearch *create_search(const CoverProblem *problem) {
    AUTO_FREE float *coverages = NEW(float, problem->points.row_count);
    for (int i = 0; i < problem->points.row_count; i++) {
        coverages[i] = problem->is_covered[i] ? 1 : 0;
    }
    return coverage_search_create(
        &(CoverageProblem){.points = problem->points,
                           .kernel = {.squared_radius = problem->squared_radius},
                           .coverages = coverages,
                           .is_candidate = problem->is_candidate});
}

static void count_initial_gains(Cover *cover) {
    int point_count = cover->problem.points.row_count;
    cover->is_covered = NEW(bool, point_count);
    cover->gains = NEW(int, point_count);
    cover->ball_counts = NEW(int, point_count);
    cover->newly_covered_indices = NEW(int, point_count);
    memcpy(cover->is_covered, cover->problem.is_covered, point_count * sizeof(bool));
    int *uncovered_indices = cover->newly_covered_indices;
    int uncovered_count = 0;
    for (int i = 0; i < point_count; i++) {
        if (!cover->is_covered[i]) {
            uncovered_indices[uncovered_count++] = i;
        }
    }
    // The graph is symmetric: a point lies in the ball of each point in its own ball.
    radius_graph_add_counts(cover->problem.graph, uncovered_indices, uncovered_count, 1,
                            cover->gains);
}

Cover *cover_create(const CoverProblem *problem) {
    OWNED(Cover) *cover = NEW(Cover, 1);
    cover->problem = *problem;
    if (problem->graph) {
        count_initial_gains(cover);
    } else {
        cover->search = create_search(problem);
    }
    return TAKE(cover);
}

void cover_destroy(Cover *cover) {
    if (!cover) {
        return;
    }
    coverage_search_destroy(cover->search);
    free(cover->is_covered);
    free(cover->gains);
    free(cover->ball_counts);
    free(cover->newly_covered_indices);
    free(cover);
}

int cover_find_best(Cover *cover, CandidateScore score) {
    if (cover->search) {
        return coverage_search_find_best(cover->search, score);
    }
    int best_index = 0;
    double max_score = -INFINITY;
    for (int i = 0; i < cover->problem.points.row_count; i++) {
        double value = candidate_score_evaluate(score, i, cover->gains[i]);
        if (value > max_score && cover->problem.is_candidate[i]) {
            best_index = i;
            max_score = value;
        }
    }
    return best_index;
}

int cover_get_gain(const Cover *cover, int row_index) {
    return cover->search ? (int)lround(coverage_search_get_gain(cover->search, row_index))
                         : cover->gains[row_index];
}

static void subtract_ball_gains(Cover *cover, int center_index) {
    const RadiusGraph *graph = cover->problem.graph;
    radius_graph_add_counts(graph, &center_index, 1, 1, cover->ball_counts);
    int newly_covered_count = 0;
    for (int i = 0; i < cover->problem.points.row_count; i++) {
        if (cover->ball_counts[i] == 0) {
            continue;
        }
        cover->ball_counts[i] = 0;
        if (!cover->is_covered[i]) {
            cover->is_covered[i] = true;
            cover->newly_covered_indices[newly_covered_count++] = i;
        }
    }
    if (newly_covered_count > 0) {
        radius_graph_add_counts(graph, cover->newly_covered_indices, newly_covered_count, -1,
                                cover->gains);
    }
}

void cover_add_ball(Cover *cover, int center_index) {
    cover->problem.is_candidate[center_index] = false;
    if (cover->search) {
        coverage_search_add_center(cover->search, center_index);
    } else if (cover->gains[center_index] > 0) {
        subtract_ball_gains(cover, center_index);
    }
}

typedef struct {
    const DistanceIndex *centers;
    const float *squared_radii;
    bool *is_covered;
} CoverageScan;

static bool test_coverage(void *context, const DistanceBlock *block) {
    const CoverageScan *scan = context;
    int offsets[DISTANCE_BLOCK_SIZE];
    int offset_count = scan->centers->quantized.kernels->find_indices_below(
        block->lower_bounds, block->column_count, 0, scan->squared_radii + block->first_column,
        offsets);
    for (int i = 0; i < offset_count; i++) {
        int center = block->first_column + offsets[i];
        float distance = distance_index_compute_distance(scan->centers, block->query_row, center);
        if (distance < scan->squared_radii[center]) {
            scan->is_covered[block->query_index] = true;
            return false;
        }
    }
    return true;
}

bool *compute_covered_mask(RowSet centers, const double *radii) {
    AUTO_FREE float *squared_radii = NEW(float, centers.row_count);
    for (int i = 0; i < centers.row_count; i++) {
        squared_radii[i] = (float)(radii[i] * radii[i]);
    }
    [[gnu::cleanup(distance_index_deinit)]] DistanceIndex index =
        distance_index_init(centers, centers.row_count);
    AUTO_FREE bool *is_covered = NEW(bool, centers.matrix.row_count);
    CoverageScan scan = {
        .centers = &index, .squared_radii = squared_radii, .is_covered = is_covered};
    distance_index_scan(&index, row_set_from_matrix(centers.matrix), SCAN_ALL, test_coverage,
                        &scan);
    return TAKE(is_covered);
}
