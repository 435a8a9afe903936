// DBAL and BALD, which score each candidate independently from Monte Carlo dropout samples.
#include "al/algorithms/uncertainty.h"
#include "al/selection/primitives.h"
#include "al/selection/strategy.h"
#include "al/strategies/options.h"

// Candidates are sampled in blocks, to bound the memory for their probabilities.
static constexpr int MAX_BLOCK_ROW_COUNT = 2048;
static constexpr int MAX_BLOCK_VALUE_COUNT = 1 << 22;

typedef struct {
    int dropout_sample_count;
} DropoutOptions;

static const Option OPTIONS[] = {
    DROPOUT_SAMPLES_OPTION(DropoutOptions),
    {},
};

typedef struct {
    double (*compute_score)(DropoutSamples samples);
} DropoutVariant;

static double compute_mutual_information(DropoutSamples samples) {
    return dropout_samples_compute_entropy_of_mean(samples) -
           dropout_samples_compute_mean_entropy(samples);
}

static bool select_by_dropout_score(const SelectionRequest *request, Selection *selection,
                                    Error *error) {
    const Pool *pool = request->pool;
    const DropoutOptions *options = request->config->options;
    const DropoutVariant *variant = request->config->strategy->variant;
    int sample_count = pool_get_dropout_sample_count(pool, options->dropout_sample_count);
    int class_count = pool->class_count;
    int block_size = MIN(MAX_BLOCK_ROW_COUNT, MAX_BLOCK_VALUE_COUNT / sample_count / class_count);
    block_size = MAX(block_size, 1);
    size_t block_value_count = (size_t)sample_count * block_size * class_count;
    float *probabilities =
        ALLOCATION_LIST_NEW_ALIGNED(request->allocations, float, block_value_count);
    double *scores = ALLOCATION_LIST_NEW(request->allocations, double, pool->unlabeled_count);
    for (int first = 0; first < pool->unlabeled_count; first += block_size) {
        int row_count = MIN(block_size, pool->unlabeled_count - first);
        if (!pool_sample_dropout(pool, sample_count, pool->unlabeled_indices + first, row_count,
                                 probabilities, error)) {
            return false;
        }
#pragma omp parallel for
        for (int i = 0; i < row_count; i++) {
            DropoutSamples samples = {.probabilities = probabilities + (size_t)i * class_count,
                                      .sample_count = sample_count,
                                      .class_count = class_count,
                                      .stride = (size_t)row_count * class_count};
            scores[first + i] = variant->compute_score(samples);
        }
    }
    select_highest_scores(pool, scores, request->budget, selection->indices);
    return true;
}

const Strategy DBAL_STRATEGY = {
    .name = "dbal",
    .summary = "the highest entropies of the mean over dropout passes",
    .required_inputs = INPUT_DROPOUT_SAMPLES,
    .options = OPTIONS,
    .options_bytes = sizeof(DropoutOptions),
    .variant = &(const DropoutVariant){.compute_score = dropout_samples_compute_entropy_of_mean},
    .select = select_by_dropout_score,
};

const Strategy BALD_STRATEGY = {
    .name = "bald",
    .summary = "the most disagreement among dropout passes",
    .required_inputs = INPUT_DROPOUT_SAMPLES | INPUT_DISTINCT_DROPOUT_SAMPLES,
    .options = OPTIONS,
    .options_bytes = sizeof(DropoutOptions),
    .variant = &(const DropoutVariant){.compute_score = compute_mutual_information},
    .select = select_by_dropout_score,
};
