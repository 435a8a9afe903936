// Computes the supports (coverage.h) of a few candidates in one pass over all points.
#pragma once

#include "al/algorithms/coverage.h"
#include "nn/math/distance_index.h"

typedef struct {
    SupportEntry *entries; // `point_index` is a column of the index
    int entry_count;
} Support;

typedef struct [[gnu::designated_init]] {
    const DistanceIndex *index;
    CoverageKernel kernel;
    const float *thresholds; // for each column, the squared distance that an entry is below
    bool uses_f32_distances; // otherwise they are estimated
} SupportScanConfig;

// Writes a superset of each candidate's support, by ascending column. The caller frees the entries,
// also after an exception.
void support_scan_run(const SupportScanConfig *config, RowSet candidates, Support *supports);
