// What the linear and the self-training learners share.
#pragma once

#include "experiments/learners/head_model.h"

typedef struct {
    double inverse_penalty;
    double dropout_rate;
} LinearOptions;

extern const Option LINEAR_OPTIONS[];

// Softmax regression on the labeled rows of `embedding`, penalized towards `prior` unless that is
// nullptr.
HeadModel *linear_learner_fit(const LearnerTrainingRequest *request, Matrix embedding,
                              const HeadModel *prior);
double linear_learner_get_dropout_rate(const LearnerConfig *config);
