#include "experiments/learners/learner.h"

#include <assert.h>

#include "al/algorithms/version.h"

double learner_config_get_dropout_rate(const LearnerConfig *config) {
    const Learner *learner = config->learner;
    return learner->get_dropout_rate ? learner->get_dropout_rate(config) : 0;
}

void trainer_clear(Trainer *trainer) {
    if (trainer->workspace) {
        trainer->config->learner->destroy_workspace(trainer->workspace);
        trainer->workspace = nullptr;
    }
}

bool trainer_extend_key(Trainer *trainer, Hash *key, Error *error) {
    const Learner *learner = trainer->config->learner;
    // Without its inputs, a key would match the stored work of another embedding.
    assert(learner->has_learned_features || learner->required_inputs != 0);
    *key = hash_algorithm_version(*key, learner->version);
    if (learner->extend_key) {
        return learner->extend_key(trainer, key, error);
    }
    // The empty string stands where a network's key has its precision.
    *key = hash_string(hash_json(*key, trainer->config->json), "");
    return true;
}

bool trainer_measure_speed(Trainer *trainer, Error *error) {
    const Learner *learner = trainer->config->learner;
    if (!learner->measure_speed) {
        return true;
    }
    return learner->measure_speed(trainer, error);
}

LearnerCost trainer_estimate_cost(const Trainer *trainer, int labeled_count) {
    const Learner *learner = trainer->config->learner;
    return learner->estimate_cost ? learner->estimate_cost(trainer, labeled_count)
                                  : (LearnerCost){};
}

bool labels_have_two_classes(const int *labels, int label_count) {
    for (int i = 1; i < label_count; i++) {
        if (labels[i] != labels[0]) {
            return true;
        }
    }
    return false;
}

Matrix learner_select_rows(Matrix matrix, const int *row_indices, int row_count,
                           AllocationList *allocations) {
    if (!row_indices) {
        return matrix;
    }
    float *rows = matrix_gather_rows(matrix, row_indices, row_count);
    allocation_list_add(allocations, rows);
    return (Matrix){.data = rows, .row_count = row_count, .column_count = matrix.column_count};
}
