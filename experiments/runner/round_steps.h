// The two expensive steps of a round. Each result is looked up in the store before it is computed,
// so that tasks share it and a stopped run resumes from it.
#pragma once

#include "experiments/runner/experiment.h"
#include "experiments/runner/oracle.h"
#include "experiments/store/record.h"

// Trains and evaluates the model of `state`. `generation` is that of rerun.h, or 0 for an initial
// model, which all strategies share.
[[nodiscard]] bool round_get_or_compute_score(const Oracle *oracle, LearnerState *state,
                                              int generation, ScoreRecord *score, Error *error);

typedef struct {
    Selection *selection;
    double seconds; // that its computation took, in whichever run
} TimedSelection;

// Accepts {}.
void timed_selection_deinit(TimedSelection *timed);

// The selection of round `round_number`, from 1, on the labeled set of `state`. `previous` is that
// of the preceding round, or nullptr. The selection of an external program is never stored.
[[nodiscard]] bool round_get_or_compute_selection(const RunnableTask *runnable, LearnerState *state,
                                                  int round_number, const Selection *previous,
                                                  TimedSelection *timed, Error *error);
