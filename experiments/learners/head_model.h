// The model of a learner that trains only a linear head, on features that the provider computes.
#pragma once

#include "experiments/learners/learner.h"

typedef struct {
    int feature_count;
    float parameters[]; // see LinearHead
} HeadModel;

// The parameters start as zeros.
HeadModel *head_model_create(int feature_count, int class_count);

// These two are members of Learner.
void head_model_destroy(LearnerModel *model);
LinearHead head_model_get_head(const LearnerModel *model);
