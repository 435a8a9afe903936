// What DropQuery and ALFA-Mix share: they perturb the input of the learner's last layer, and
// select a diverse batch among the rows whose predicted class changes.
#pragma once

#include "al/selection/strategy.h"

// Consecutive candidates, with their unperturbed predictions.
typedef struct {
    const int *row_indices;
    Matrix features;
    Matrix logits;
    const int *predicted_labels;
} CandidateBlock;

// Writes the perturbed features of `block`.
typedef void (*Perturbation)(const void *context, const CandidateBlock *block, int pass,
                             float *perturbed_features);

// For each candidate, the number of passes that change its predicted class.
// `request->allocations` owns the result.
int *count_prediction_changes(const SelectionRequest *request, const PoolHead *head,
                              Perturbation perturb, const void *context, int pass_count);

// Runs k-means with k = budget on the normalized features of the candidates that have at least
// `min_change_count` changes, and selects the row nearest to each center. Any remainder of the
// budget is random.
void select_unstable_rows(const SelectionRequest *request, Matrix features,
                          const int *change_counts, int min_change_count, Selection *selection);

// The member `get_version` of both strategies.
int perturbation_get_version(const StrategyConfig *config);
