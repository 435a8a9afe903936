// The pool source whose probabilities and features come from a learner.
#pragma once

#include "experiments/learners/learner_state.h"
#include "experiments/selection/round.h"

// The result borrows `state`.
RoundPool dataset_pool_get_view(LearnerState *state);
