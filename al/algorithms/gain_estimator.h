// Unbiased estimates of the gains (coverage.h) of all points, from O(n log n) pairs.
//
// Near pairs hold most of a gain, so pairs are sampled by cell. Let r be the number of points in
// the cells that are at most as far from cell A as cell B is. Then a fraction of min(1, constant /
// r) of A's points is compared with all of B's, and their terms are divided by that fraction. No
// pair is stored: when a point's coverage rises, its pairs are computed again.
#pragma once

#include "al/algorithms/cell_partition.h"
#include "al/algorithms/coverage.h"
#include "nn/math/distance_index.h"

// All arrays are indexed by column, which is a position in the partition's `row_indices`.
typedef struct [[gnu::designated_init]] {
    const CellPartition *partition;
    const DistanceIndex *index;
    CoverageKernel kernel;
    const float *weights;
    const float *coverages; // the caller raises them between updates
} CoveredPoints;

typedef struct {
    CoveredPoints points;
    int *sample_sizes;        // [target cell][source cell]; a sample is the start of its cell
    float *applied_coverages; // those that `gains` reflects
    double *gains;
} GainEstimator;

// `allocations` owns the arrays. With `uses_all_pairs`, the only error is that of quantization.
GainEstimator gain_estimator_create(CoveredPoints points, bool uses_all_pairs,
                                    AllocationList *allocations);
// Brings `gains` up to date with the coverages. The result does not depend on the thread count.
void gain_estimator_update(GainEstimator *estimator);
