// MiSAL's default regime test. One arm trains without the most typical labeled rows, and one
// without the least typical. The contrast is the second arm's accuracy minus the first one's, so a
// positive contrast indicates the low regime.
#pragma once

#include "al/selection/strategy.h"

// Sets the regime in `selection->state`, and writes the differences to its diagnostics.
[[nodiscard]] bool contrast_test_run(const SelectionRequest *request, FitLearner learner,
                                     Selection *selection, Error *error);

// In trainings on the whole labeled set, if the first fold decides.
double contrast_test_count_trainings(SelectionWorkload workload);
