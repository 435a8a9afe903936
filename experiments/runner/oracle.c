#include "experiments/runner/oracle.h"

#include "core/base/sort.h"
#include "experiments/learners/evaluation.h"

LearnerState *oracle_label_rows(const Oracle *oracle, const int *row_indices, int row_count,
                                Error *error) {
    const int *pool_ids = oracle->provider->subset.pool_ids;
    AUTO_FREE int *labels = NEW(int, row_count);
    for (int index = 0; index < row_count; index++) {
        labels[index] = oracle->dataset->labels[pool_ids[row_indices[index]]];
    }
    LabeledExamples examples = {
        .row_indices = row_indices,
        .labels = labels,
        .example_count = row_count,
    };
    return learner_state_create(oracle->trainer, oracle->provider, examples, error);
}

LearnerState *oracle_label_initial_rows(const Oracle *oracle, int row_count, Error *error) {
    int pool_count = oracle->provider->row_count;
    AUTO_FREE int *row_indices = create_index_range(pool_count);
    Rng rng = rng_derive_by_name(rng_create(oracle->provider->seed), "initial");
    rng_sample(&rng, row_indices, pool_count, row_count);
    return oracle_label_rows(oracle, row_indices, row_count, error);
}

bool oracle_evaluate_accuracy(const Oracle *oracle, LearnerState *state, double *accuracy,
                              Error *error) {
    const Subset *subset = &oracle->provider->subset;
    GroundTruth truth = {
        .labels = oracle->dataset->labels,
        .test_ids = subset->test_ids,
        .test_count = subset->test_count,
    };
    return evaluation_compute_accuracy(state, truth, accuracy, error);
}
