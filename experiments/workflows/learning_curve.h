// How a user's model has developed over the rounds of labeling. It keeps no state: each earlier
// model is trained again on the labels up to its round, and scored on the present validation set.
#pragma once

#include "al/algorithms/accuracy_estimate.h"
#include "experiments/labeling/labels.h"
#include "experiments/learners/learner_state.h"

// Each point costs one training.
constexpr int MAX_CURVE_POINT_COUNT = 6;

typedef struct {
    int labeled_count;
    AccuracyEstimate validation; // of the pool's images that the present model is not trained on
    double changed_fraction;     // of the pool's predictions since the previous point; else NaN
} CurvePoint;

// {} if there is nothing to report.
typedef struct {
    CurvePoint points[MAX_CURVE_POINT_COUNT]; // the last one is the present model's
    int point_count;
    // Of the latest point with at most two thirds of the labels; 0 if there is none.
    int reference_labeled_count;
    double max_gain; // an upper bound on the accuracy gained since that point
    bool has_plateaued;
} LearningCurve;

// `state` has the training labels of `labels`. An expensive learner gets only the present point.
[[nodiscard]] bool learning_curve_compute(LearnerState *state, const Labels *labels,
                                          LearningCurve *curve, Error *error);
// That of the present model. Its `sample_count` is 0 without validation labels.
AccuracyEstimate learning_curve_get_estimate(const LearningCurve *curve);
// Adds the keys "validation", "learning_curve", "max_gain" and "plateau" that apply.
void learning_curve_add_to_json(const LearningCurve *curve, Json *json);
// Adds the keys "accuracy", "interval" and "tested".
void accuracy_estimate_add_to_json(AccuracyEstimate estimate, Json *json);
