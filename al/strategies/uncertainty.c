// Uncertainty sampling: ranks the candidates by a measure of their predicted probabilities.
#include "al/algorithms/uncertainty.h"

#include "al/selection/primitives.h"
#include "al/selection/strategy.h"

typedef struct {
    double (*compute_measure)(const float *probabilities, int class_count);
    int sign; // 1 selects the highest measures, and -1 the lowest
} UncertaintyVariant;

static bool select_by_uncertainty(const SelectionRequest *request, Selection *selection,
                                  Error *error) {
    const Pool *pool = request->pool;
    const UncertaintyVariant *variant = request->config->strategy->variant;
    Matrix probabilities;
    if (!pool_get_matrix(pool, INPUT_PROBABILITIES, &probabilities, error)) {
        return false;
    }
    double *scores = ALLOCATION_LIST_NEW(request->allocations, double, pool->unlabeled_count);
#pragma omp parallel for
    for (int i = 0; i < pool->unlabeled_count; i++) {
        const float *row = matrix_get_row(probabilities, pool->unlabeled_indices[i]);
        scores[i] = variant->sign * variant->compute_measure(row, probabilities.column_count);
    }
    select_highest_scores(pool, scores, request->budget, selection->indices);
    return true;
}

const Strategy LEAST_CONFIDENCE_STRATEGY = {
    .name = "least-confidence",
    .summary = "the lowest top probabilities",
    .required_inputs = INPUT_PROBABILITIES,
    .variant = &(const UncertaintyVariant){.compute_measure = compute_top_probability, .sign = -1},
    .select = select_by_uncertainty,
};

const Strategy MARGIN_STRATEGY = {
    .name = "margin",
    .summary = "the smallest differences between the top two probabilities",
    .required_inputs = INPUT_PROBABILITIES,
    .variant = &(const UncertaintyVariant){.compute_measure = compute_margin, .sign = -1},
    .select = select_by_uncertainty,
};

const Strategy ENTROPY_STRATEGY = {
    .name = "entropy",
    .summary = "the highest entropies",
    .required_inputs = INPUT_PROBABILITIES,
    .variant = &(const UncertaintyVariant){.compute_measure = compute_entropy, .sign = 1},
    .select = select_by_uncertainty,
};
