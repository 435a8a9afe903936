// A learner with one labeled set. The model is trained, and the pool's features and probabilities
// are computed, on first use.
#pragma once

#include "experiments/learners/learner.h"

typedef struct {
    double seconds;
    int64_t image_count;
} InferenceReport;

// Callers read the members up to `inference_report`, and may set `should_store_model`.
typedef struct {
    const Learner *learner;
    Trainer *trainer;
    FeatureProvider *provider;
    LabeledExamples examples; // in the order of labeling
    Hash key;                 // of all that determines the model
    bool should_store_model;  // for a model that several tasks or runs start from
    TrainingReport training_report;
    InferenceReport inference_report; // of all feature extraction so far

    AllocationList allocations;
    LabeledExamples sorted_examples; // what the learner sees, so that the order has no effect
    LearnerModel *model;
    Matrix pool_features;
    Matrix pool_probabilities;
} LearnerState;

// Copies `examples`, and borrows `trainer` and `provider`.
[[nodiscard]] LearnerState *learner_state_create(Trainer *trainer, FeatureProvider *provider,
                                                 LabeledExamples examples, Error *error);
void learner_state_destroy(LearnerState *state);
DEFINE_CLEANUP(LearnerState, learner_state_destroy)

// Call it once all results of the model are stored. Until then, a stopped run resumes from it.
void learner_state_remove_checkpoint(const LearnerState *state);

// Does nothing if the model is trained. The functions below call it.
[[nodiscard]] bool learner_state_train(LearnerState *state, Error *error);

// The matrices are valid as long as `state`.
[[nodiscard]] bool learner_state_extract_features(LearnerState *state, ExampleSet examples,
                                                  Matrix *features, Error *error);
[[nodiscard]] bool learner_state_get_pool_features(LearnerState *state, Matrix *features,
                                                   Error *error);
[[nodiscard]] bool learner_state_get_pool_probabilities(LearnerState *state, Matrix *probabilities,
                                                        Error *error);

// Writes row_count x class_count logits of a trained model.
void learner_state_compute_logits(const LearnerState *state, Matrix features, float *logits);
// Writes row_count x class_count probabilities.
[[nodiscard]] bool learner_state_predict(LearnerState *state, const int *row_indices, int row_count,
                                         float *probabilities, Error *error);
// Writes sample_count x row_count x class_count probabilities. A sample uses one mask for all rows.
[[nodiscard]] bool learner_state_sample_dropout(LearnerState *state, int sample_count,
                                                const int *row_indices, int row_count,
                                                float *probabilities, Error *error);
