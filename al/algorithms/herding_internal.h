// The state of herding_select, and the two ways to tighten its bounds (herding_bounds.c).
//
// Gains only fall, so the search is lazy. The heap holds an upper bound on each candidate's gain.
// The top bound is tightened first by a quantized scan of all points, and then by computing the
// candidate's support: the points whose coverage it would raise, with exact kernel values. From its
// support, a gain is exact and cheap to update. Once coverage is high enough for the adjacency
// lists of all candidates to fit in memory, they replace the scans.
#pragma once

#include "al/algorithms/adjacency_lists.h"
#include "al/algorithms/coverage.h"
#include "al/algorithms/heap.h"
#include "al/algorithms/herding.h"

typedef struct {
    SupportEntry *support; // nullptr until it is computed
    int support_size;
    int updated_step; // the step in which its heap value was last computed
} HerdingCandidate;

typedef struct {
    const HerdingProblem *problem;
    DistanceIndex index;
    CoverageKernel kernel;
    float *coverages;             // c(n)
    float *thresholds;            // the squared distance below which a selection adds gain at n
    HerdingCandidate *candidates; // by row
    AdjacencyLists adjacency;     // supersets of the supports
    Heap heap;
    int step;                   // the number of selected points, plus 1
    size_t max_bytes;           // for the supports, and as much again for `adjacency`
    size_t support_entry_count; // an upper bound, which includes entries dropped since
    size_t f32_distance_count;  // computed for supports so far
    int max_eager_support_size; // a support of at most this size is computed with the first bound
} HerdingState;

// The exact gain. Drops the support's points whose coverage has reached their kernel value.
double herding_update_gain(const HerdingState *state, HerdingCandidate *candidate);

// Whether the adjacency lists are expected to fit in `max_bytes`.
bool herding_can_store_adjacency(const HerdingState *state);
// Bounds every candidate without a support in one scan of all pairs. Builds the adjacency lists
// too, if they are expected to fit.
void herding_bound_all_candidates(HerdingState *state);
// Bounds a batch of candidates without a support from the top of the heap. Computes the support of
// those whose bound was already current, or whose support is small.
void herding_bound_top_candidates(HerdingState *state);
