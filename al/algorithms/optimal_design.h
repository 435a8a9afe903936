// Greedy A-optimal experimental design. With one vector v for each candidate, it selects the set S
// that minimizes
//
//     trace((ridge I + information + sum over S of v v^T)^-1 target).
//
// It adds twice the budget, one candidate at a time, and then removes the least useful half.
#pragma once

#include "nn/math/matrix.h"

typedef struct [[gnu::designated_init]] {
    Matrix candidates;  // one vector a row, of dimension d
    Matrix information; // d x d, positive semidefinite
    Matrix target;      // the same
    double ridge;       // positive
} DesignProblem;

// Writes rows of `problem->candidates`, in the order of their addition.
void optimal_design_select(const DesignProblem *problem, int budget, int *selected_indices);
