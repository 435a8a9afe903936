// BAIT, with dal-toolbox's binary approximation of the Fisher information: a row with features f
// and top probability p contributes p (1 - p) f f^T, whose size is independent of the class count.
#include "al/algorithms/feature_hashing.h"
#include "al/algorithms/optimal_design.h"
#include "al/algorithms/uncertainty.h"
#include "al/selection/strategy.h"
#include "al/strategies/options.h"

// dal-toolbox sums the means of batches of this size, which determines the labeled rows' weight.
constexpr double FISHER_BATCH_SIZE = 32;

typedef struct {
    double ridge;
} BaitOptions;

static const Option OPTIONS[] = {
    {.name = "lambda",
     .type = OPTION_DOUBLE,
     .default_value = "0.2",
     .help = "the ridge of the Fisher information, for features with a mean square of 1",
     .min = 1e-3,
     .max = 1e6,
     .field = OPTION_FIELD(BaitOptions, ridge)},
    CANDIDATES_OPTION(nullptr),
    {},
};

typedef struct {
    Matrix features;
    Matrix probabilities;
    double scale; // of each row's information
} FisherInputs;

static double compute_mean_squared_norm(Matrix features) {
    size_t value_count = (size_t)features.row_count * features.column_count;
    double squared_sum = 0;
#pragma omp simd reduction(+ : squared_sum)
    for (size_t i = 0; i < value_count; i++) {
        squared_sum += (double)features.data[i] * features.data[i];
    }
    return squared_sum / features.row_count;
}

// Each row is sqrt(scale p (1 - p)) f. `request->allocations` owns the result.
static Matrix compute_fisher_vectors(const SelectionRequest *request, const FisherInputs *inputs,
                                     const int *row_indices, int row_count) {
    RowSet rows = {.matrix = inputs->features, .row_indices = row_indices, .row_count = row_count};
    int dimension = feature_hashing_get_dimension(inputs->features.column_count);
    float *values =
        allocation_list_add(request->allocations, feature_hashing_gather_rows(rows, nullptr));
    for (int i = 0; i < row_count; i++) {
        double p = compute_top_probability(matrix_get_row(inputs->probabilities, row_indices[i]),
                                           inputs->probabilities.column_count);
        float scale = (float)sqrt(inputs->scale * MAX(p * (1 - p), 0));
#pragma omp simd
        for (int j = 0; j < dimension; j++) {
            values[(size_t)i * dimension + j] *= scale;
        }
    }
    return (Matrix){.data = values, .row_count = row_count, .column_count = dimension};
}

// The sum of v v^T over the rows. `request->allocations` owns the result.
static float *sum_outer_products(const SelectionRequest *request, Matrix vectors) {
    size_t dimension = vectors.column_count;
    float *sum = ALLOCATION_LIST_NEW(request->allocations, float, dimension *dimension);
    if (vectors.row_count > 0) {
        matrix_multiply(vectors, vectors, MULTIPLY_AT_B, sum);
    }
    return sum;
}

static bool select_bait(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    const BaitOptions *options = request->config->options;
    FisherInputs inputs = {};
    if (!pool_get_matrix(pool, INPUT_FEATURES, &inputs.features, error) ||
        !pool_get_matrix(pool, INPUT_PROBABILITIES, &inputs.probabilities, error)) {
        return false;
    }
    int dimension = feature_hashing_get_dimension(inputs.features.column_count);
    // A candidate's weight is the batch's fraction of all labels. The features are scaled to a mean
    // square of 1, so that the ridge means the same for any of them.
    double weight = (double)request->budget / (pool->labeled_count + request->budget);
    double mean_squared_norm = compute_mean_squared_norm(inputs.features);
    inputs.scale = mean_squared_norm > 0 ? weight * dimension / mean_squared_norm : 0;
    Matrix candidates =
        compute_fisher_vectors(request, &inputs, pool->unlabeled_indices, pool->unlabeled_count);
    Matrix labeled =
        compute_fisher_vectors(request, &inputs, pool->labeled_indices, pool->labeled_count);
    float *information = sum_outer_products(request, labeled);
    float *target = sum_outer_products(request, candidates);
    float labeled_scale = (float)((1 - weight) / (weight * FISHER_BATCH_SIZE));
    for (int i = 0; i < dimension * dimension; i++) {
        target[i] += information[i];
        information[i] *= labeled_scale;
    }

    DesignProblem problem = {
        .candidates = candidates,
        .information = {.data = information, .row_count = dimension, .column_count = dimension},
        .target = {.data = target, .row_count = dimension, .column_count = dimension},
        .ridge = options->ridge,
    };
    optimal_design_select(&problem, request->budget, selection->indices);
    for (int i = 0; i < request->budget; i++) {
        selection->indices[i] = pool->unlabeled_indices[selection->indices[i]];
    }
    return true;
}

const Strategy BAIT_STRATEGY = {
    .name = "bait",
    .summary = "the batch whose Fisher information best matches the pool's",
    .required_inputs = INPUT_FEATURES | INPUT_PROBABILITIES,
    .options = OPTIONS,
    .options_bytes = sizeof(BaitOptions),
    .select = select_bait,
};
