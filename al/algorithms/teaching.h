// Machine teaching of softmax regression: selects the candidates whose labels, as a more accurate
// teacher predicts them, most raise the student's agreement with that teacher.
#pragma once

#include "nn/math/distance_index.h"

typedef struct [[gnu::designated_init]] {
    RowSet labeled_rows; // the student's training set, of an embedding with rows of norm 1
    RowSet candidates;   // of the same embedding; agreement is measured on them
    // One row for each candidate.
    Matrix student_probabilities;
    Matrix teacher_probabilities;
} TeachingProblem;

// Writes positions in `problem->candidates`.
void teaching_select(const TeachingProblem *problem, int budget, int *selected_positions);
