// DropQuery: a diverse batch of the rows whose predicted class changes under dropout.
#include "al/strategies/options.h"
#include "al/strategies/perturbation.h"

// The required number of changes falls until this many rows for each selected one are unstable.
constexpr int64_t UNSTABLE_ROWS_PER_SELECTION = 25;

typedef struct {
    int pass_count;
    double dropout_rate;
} DropQueryOptions;

static const Option OPTIONS[] = {
    {.name = "passes",
     .type = OPTION_INT,
     .default_value = "3",
     .help = "the number of dropout passes",
     .min = 1,
     .max = 1000,
     .field = OPTION_FIELD(DropQueryOptions, pass_count)},
    {.name = "dropout",
     .type = OPTION_DOUBLE,
     .default_value = "0.75",
     .help = "the probability of dropping a feature, rounded to a multiple of 1/256",
     .min = 0.01,
     .max = 0.99,
     .field = OPTION_FIELD(DropQueryOptions, dropout_rate)},
    CANDIDATES_OPTION(nullptr),
    {},
};

// Each row has its own mask in each pass, from one random byte for each feature.
static void apply_dropout(const void *context, const CandidateBlock *block, int pass,
                          float *perturbed_features) {
    constexpr int BYTE_VALUE_COUNT = 256;
    const SelectionRequest *request = context;
    const DropQueryOptions *options = request->config->options;
    int threshold = (int)lround(options->dropout_rate * BYTE_VALUE_COUNT);
    float scale = (float)BYTE_VALUE_COUNT / (float)(BYTE_VALUE_COUNT - threshold);
    size_t feature_count = block->features.column_count;
    size_t word_count = CEIL_DIV(feature_count, sizeof(uint64_t));
    AUTO_FREE uint64_t *words = NEW(uint64_t, word_count);
    const uint8_t *bytes = (const uint8_t *)words;
    Rng pass_rng = rng_derive_by_index(rng_derive_by_name(request->rng, "dropout"), pass);
    for (int i = 0; i < block->features.row_count; i++) {
        Rng rng = rng_derive_by_index(pass_rng, block->row_indices[i]);
        for (size_t word = 0; word < word_count; word++) {
            words[word] = rng_next_bits(&rng);
        }
        const float *row = matrix_get_row(block->features, i);
        float *output = perturbed_features + i * feature_count;
#pragma omp simd
        for (size_t j = 0; j < feature_count; j++) {
            output[j] = row[j] * scale * (float)(bytes[j] >= threshold);
        }
    }
}

static int count_at_least(const int *values, int count, int min_value) {
    int matching_count = 0;
    for (int i = 0; i < count; i++) {
        matching_count += values[i] >= min_value;
    }
    return matching_count;
}

static bool select_dropquery(const SelectionRequest *request, Selection *selection, Error *error) {
    const DropQueryOptions *options = request->config->options;
    PoolHead head;
    if (!pool_get_head(request->pool, &head, error)) {
        return false;
    }
    const int *change_counts =
        count_prediction_changes(request, &head, apply_dropout, request, options->pass_count);
    int min_change_count = options->pass_count / 2 + 1;
    while (min_change_count > 1 &&
           count_at_least(change_counts, request->pool->unlabeled_count, min_change_count) <
               UNSTABLE_ROWS_PER_SELECTION * request->budget) {
        min_change_count--;
    }
    select_unstable_rows(request, head.features, change_counts, min_change_count, selection);
    return true;
}

const Strategy DROPQUERY_STRATEGY = {
    .name = "dropquery",
    .summary = "cluster centres of the points whose predicted class changes under dropout",
    .required_inputs = INPUT_FEATURES | INPUT_HEAD,
    .options = OPTIONS,
    .options_bytes = sizeof(DropQueryOptions),
    .select = select_dropquery,
    .get_version = perturbation_get_version,
};
