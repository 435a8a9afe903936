// Covering points with balls.
#pragma once

#include "al/algorithms/coverage_search.h"
#include "al/algorithms/radius_graph.h"

typedef struct [[gnu::designated_init]] {
    Matrix points;
    float squared_radius;
    const RadiusGraph *graph; // of that radius; nullptr for an approximate covering
    const bool *is_covered;   // copied
    bool *is_candidate;       // cover_add_ball clears its center
} CoverProblem;

// The state of a greedy covering. A point's gain is the number of uncovered points in its ball.
typedef struct Cover Cover;

Cover *cover_create(const CoverProblem *problem);
void cover_destroy(Cover *cover);
DEFINE_CLEANUP(Cover, cover_destroy)

// The candidate with the highest score. There must be a candidate.
int cover_find_best(Cover *cover, CandidateScore score);
// An approximate covering estimates it, unless the row is the last result of cover_find_best.
int cover_get_gain(const Cover *cover, int row_index);
// `center_index` is a candidate.
void cover_add_ball(Cover *cover, int center_index);

// For each row of `centers.matrix`, whether it lies within `radii[i]` of center i for some i. The
// caller frees the result.
bool *compute_covered_mask(RowSet centers, const double *radii);
