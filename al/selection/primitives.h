// Elementary ways to select `budget` candidates, from which strategies are built.
#pragma once

#include "al/selection/pool.h"

// A uniform sample without replacement, in random order.
void select_uniformly(const Pool *pool, Rng rng, int budget, int *selected_indices);

// In descending order of `scores`, which is parallel to `pool->unlabeled_indices`.
void select_highest_scores(const Pool *pool, const double *scores, int budget,
                           int *selected_indices);
