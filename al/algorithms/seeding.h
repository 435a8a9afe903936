// k-means++ seeding: each point is drawn with probability proportional to its squared distance from
// the nearest point selected so far.
#pragma once

#include "core/base/random.h"

typedef struct [[gnu::designated_init]] {
    // The squared distance between points `a` and `b`. If that is at least `limit`, any value that
    // is at least `limit` will do.
    double (*compute_distance)(const void *context, int a, int b, double limit);
    const void *context;
    int point_count;
} MetricSpace;

// Extends `selected_indices[0]`, which is an input, to `target_count` distinct points. Once all
// remaining points coincide with selected ones, it draws among them uniformly.
void seeding_select_points(MetricSpace space, Rng rng, int *selected_indices, int target_count);
