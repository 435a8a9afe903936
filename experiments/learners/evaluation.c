#include "experiments/learners/evaluation.h"

#include <math.h>

// Rows whose label is NO_LABEL are not counted. NaN if none is left.
static double compute_accuracy(const LearnerState *state, Matrix features, const int *labels) {
    size_t class_count = state->provider->class_count;
    AUTO_FREE float *logits = NEW(float, features.row_count *class_count);
    learner_state_compute_logits(state, features, logits);
    int evaluated_count = 0;
    int correct_count = 0;
    for (int row = 0; row < features.row_count; row++) {
        if (labels[row] == NO_LABEL) {
            continue;
        }
        evaluated_count++;
        correct_count += vector_argmax(logits + row * class_count, (int)class_count) == labels[row];
    }
    return evaluated_count > 0 ? (double)correct_count / evaluated_count : NAN;
}

// The caller frees the result.
static int *gather_labels(const int *labels, const int *image_ids, int image_count) {
    int *gathered = NEW(int, image_count);
    for (int i = 0; i < image_count; i++) {
        gathered[i] = labels[image_ids[i]];
    }
    return gathered;
}

static bool evaluate_on_unlabeled_rows(LearnerState *state, GroundTruth truth, double *accuracy,
                                       Error *error) {
    const FeatureProvider *provider = state->provider;
    if (state->examples.example_count == provider->row_count) {
        return true;
    }
    Matrix features;
    if (!learner_state_get_pool_features(state, &features, error)) {
        return false;
    }
    AUTO_FREE int *labels =
        gather_labels(truth.labels, provider->subset.pool_ids, provider->row_count);
    for (int i = 0; i < state->examples.example_count; i++) {
        labels[state->examples.row_indices[i]] = NO_LABEL;
    }
    *accuracy = compute_accuracy(state, features, labels);
    return true;
}

static bool evaluate_on_test_images(LearnerState *state, GroundTruth truth, double *accuracy,
                                    Error *error) {
    ExampleSet examples = {
        .split = SPLIT_TEST, .indices = truth.test_ids, .example_count = truth.test_count};
    Matrix features;
    if (!learner_state_extract_features(state, examples, &features, error)) {
        return false;
    }
    AUTO_FREE int *labels = gather_labels(truth.labels, truth.test_ids, truth.test_count);
    *accuracy = compute_accuracy(state, features, labels);
    return true;
}

bool evaluation_compute_accuracy(LearnerState *state, GroundTruth truth, double *accuracy,
                                 Error *error) {
    *accuracy = NAN;
    if (state->examples.example_count == 0) {
        return true;
    }
    if (state->learner->tests_on_pool || truth.test_count == 0) {
        return evaluate_on_unlabeled_rows(state, truth, accuracy, error);
    }
    return evaluate_on_test_images(state, truth, accuracy, error);
}
