// Greedy maximization of generalized coverage. Let k(x, n) = exp(-d^2 / s^2), and let the coverage
// c(n) be the maximum of k(n, l) over the labeled and selected points l. Each step selects the
// candidate with the highest
//
//     gain(x) = sum over n of weight(n) * max(0, k(x, n) - c(n)).
#pragma once

#include "nn/math/matrix.h"

typedef struct [[gnu::designated_init]] {
    Matrix points;
    const float *weights; // non-negative, one for each point
    double length_scale;  // s
    const int *labeled_indices;
    int labeled_count;
    const int *candidate_indices;
    int candidate_count;
    bool is_approximate; // in near-linear time for each step; see coverage_search.h
} HerdingProblem;

void herding_select(const HerdingProblem *problem, int budget, int *selected_indices);
