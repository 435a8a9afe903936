// Greedy maximization of coverage (coverage.h) in near-linear time for each center. Estimates of
// all gains (gain_estimator.h) propose a few candidates, and one scan of all points verifies their
// gains. The best verified candidate is selected, so coverages are never estimated.
#pragma once

#include "al/algorithms/coverage.h"
#include "core/base/memory.h"
#include "nn/math/matrix.h"

// `points` is borrowed. The arrays have one value for each row, and are copied.
typedef struct [[gnu::designated_init]] {
    Matrix points;
    CoverageKernel kernel;
    const float *weights; // non-negative; nullptr for all 1
    const float *coverages;
    const bool *is_candidate;
    // Estimates from all pairs, in quadratic time, and verifies in f32 every candidate whose
    // estimate is within rounding error of the best gain.
    bool is_exact;
} CoverageProblem;

typedef struct CoverageSearch CoverageSearch;

CoverageSearch *coverage_search_create(const CoverageProblem *problem);
void coverage_search_destroy(CoverageSearch *search);
DEFINE_CLEANUP(CoverageSearch, coverage_search_destroy)

// The row of the verified candidate with the highest score. There must be a candidate.
int coverage_search_find_best(CoverageSearch *search, CandidateScore score);
// It is verified for the last result of coverage_search_find_best, and otherwise an estimate.
double coverage_search_get_gain(const CoverageSearch *search, int row_index);
// `row_index` is a candidate, and stops being one.
void coverage_search_add_center(CoverageSearch *search, int row_index);
