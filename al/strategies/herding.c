// MaxHerding, and UHerding, which weights each covered point by the learner's uncertainty.
#include "al/strategies/herding.h"

#include <math.h>

#include "al/algorithms/calibration.h"
#include "al/algorithms/herding.h"
#include "al/algorithms/neighbors.h"
#include "al/algorithms/uncertainty.h"
#include "al/strategies/options.h"

static constexpr int MIN_CALIBRATION_LABEL_COUNT = 10;
// The calibration learner trains on 70% of the labeled set.
static constexpr double CALIBRATION_TRAINING_COST = 0.7;

typedef struct {
    double length_scale;
} MaxHerdingOptions;

typedef struct {
    OptionalDouble length_scale;
    OptionalDouble temperature;
} UHerdingOptions;

static const Option MAXHERDING_OPTIONS[] = {
    {.name = "length_scale",
     .type = OPTION_DOUBLE,
     .default_value = "1",
     .help = "s in the kernel exp(-d^2 / s^2)",
     .min = 1e-3,
     .max = 100,
     .field = OPTION_FIELD(MaxHerdingOptions, length_scale)},
    CANDIDATES_OPTION(nullptr),
    EXACT_OPTION,
    {},
};

static const Option UHERDING_OPTIONS[] = {
    {.name = "length_scale",
     .type = OPTION_DOUBLE,
     .help = "s in the kernel (default: the minimum distance within the labelled set)",
     .min = 1e-3,
     .max = 100,
     .field = OPTION_FIELD(UHerdingOptions, length_scale)},
    {.name = "temperature",
     .type = OPTION_DOUBLE,
     .help = "of the probabilities (default: calibrated with a second training)",
     .min = 1e-2,
     .max = 100,
     .field = OPTION_FIELD(UHerdingOptions, temperature)},
    CANDIDATES_OPTION(nullptr),
    EXACT_OPTION,
    {},
};

void select_by_herding(const SelectionRequest *request, Matrix points, const float *weights,
                       double length_scale, int *selected_indices) {
    const Pool *pool = request->pool;
    HerdingProblem problem = {.points = points,
                              .weights = weights,
                              .length_scale = length_scale,
                              .labeled_indices = pool->labeled_indices,
                              .labeled_count = pool->labeled_count,
                              .candidate_indices = pool->unlabeled_indices,
                              .candidate_count = pool->unlabeled_count,
                              .is_approximate =
                                  strategy_config_is_approximate(request->config, pool->row_count)};
    herding_select(&problem, request->budget, selected_indices);
}

static float *create_unit_weights(const SelectionRequest *request) {
    float *weights = ALLOCATION_LIST_NEW(request->allocations, float, request->pool->row_count);
    for (int i = 0; i < request->pool->row_count; i++) {
        weights[i] = 1;
    }
    return weights;
}

float *compute_uncertainty_weights(const SelectionRequest *request, double temperature,
                                   Error *error) {
    const Pool *pool = request->pool;
    // Input probabilities make `has_model` true even if no row is labeled.
    if (pool->labeled_count == 0 || !pool->has_model) {
        return create_unit_weights(request);
    }
    Matrix probabilities;
    if (!pool_get_matrix(pool, INPUT_PROBABILITIES, &probabilities, error)) {
        return nullptr;
    }
    float *weights = ALLOCATION_LIST_NEW(request->allocations, float, pool->row_count);
    float *scaled = ALLOCATION_LIST_NEW(request->allocations, float, pool->class_count);
    for (int i = 0; i < pool->row_count; i++) {
        apply_temperature(matrix_get_row(probabilities, i), pool->class_count, temperature, scaled);
        weights[i] = (float)fmax(1 - compute_margin(scaled, pool->class_count), 0);
    }
    for (int i = 0; i < pool->labeled_count; i++) {
        weights[pool->labeled_indices[i]] = 0;
    }
    for (int i = 0; i < pool->row_count; i++) {
        if (weights[i] > 0) {
            return weights;
        }
    }
    return create_unit_weights(request);
}

static bool select_maxherding(const SelectionRequest *request, Selection *selection, Error *error) {
    const MaxHerdingOptions *options = request->config->options;
    Matrix embedding;
    if (!pool_get_matrix(request->pool, INPUT_EMBEDDING, &embedding, error)) {
        return false;
    }
    select_by_herding(request, embedding, create_unit_weights(request), options->length_scale,
                      selection->indices);
    return true;
}

// Trains on the first 70% of the labeled rows, and calibrates on the others.
static bool calibrate_temperature(const Pool *pool, double *temperature, Error *error) {
    if (!pool->has_model || !pool->supports_fit_predict ||
        pool->labeled_count < MIN_CALIBRATION_LABEL_COUNT) {
        *temperature = 1;
        return true;
    }
    int validation_count = 3 * pool->labeled_count / 10;
    int training_count = pool->labeled_count - validation_count;
    FitPredictRequest request = {.row_indices = pool->labeled_indices,
                                 .labels = pool->labels,
                                 .labeled_count = training_count,
                                 .predicted_indices = pool->labeled_indices + training_count,
                                 .predicted_count = validation_count};
    AUTO_FREE float *values = NEW(float, (size_t)validation_count * pool->class_count);
    if (!pool_fit_predict(pool, &request, values, error)) {
        return false;
    }
    Matrix probabilities = {
        .data = values, .row_count = validation_count, .column_count = pool->class_count};
    *temperature = find_best_temperature(probabilities, pool->labels + training_count);
    return true;
}

static double compute_default_length_scale(const Pool *pool, Matrix embedding) {
    RowSet labeled_rows = {.matrix = embedding,
                           .row_indices = pool->labeled_indices,
                           .row_count = pool->labeled_count};
    double squared_distance = neighbors_find_min_positive_distance(labeled_rows);
    return isinf(squared_distance) ? 1 : sqrt(squared_distance);
}

static bool select_uherding(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    const UHerdingOptions *options = request->config->options;
    Matrix embedding;
    if (!pool_get_matrix(pool, INPUT_EMBEDDING, &embedding, error)) {
        return false;
    }
    double temperature = options->temperature.value;
    if (!options->temperature.is_set && !calibrate_temperature(pool, &temperature, error)) {
        return false;
    }
    double length_scale = options->length_scale.is_set
                              ? options->length_scale.value
                              : compute_default_length_scale(pool, embedding);
    diagnostics_set_number(&selection->diagnostics, "temperature", temperature);
    diagnostics_set_number(&selection->diagnostics, "length_scale", length_scale);
    const float *weights = compute_uncertainty_weights(request, temperature, error);
    if (!weights) {
        return false;
    }
    select_by_herding(request, embedding, weights, length_scale, selection->indices);
    return true;
}

static double count_trainings(const StrategyConfig *config, SelectionWorkload) {
    const UHerdingOptions *options = config->options;
    return options->temperature.is_set ? 0 : CALIBRATION_TRAINING_COST;
}

const Strategy MAXHERDING_STRATEGY = {
    .name = "maxherding",
    .summary = "greedy covering of the embedding with a smooth kernel",
    .required_inputs = INPUT_EMBEDDING,
    .approximates_large_pools = true,
    .options = MAXHERDING_OPTIONS,
    .options_bytes = sizeof(MaxHerdingOptions),
    .select = select_maxherding,
};

const Strategy UHERDING_STRATEGY = {
    .name = "uherding",
    .summary = "maxherding, weighted by calibrated uncertainty",
    .required_inputs = INPUT_EMBEDDING | INPUT_PROBABILITIES | INPUT_FIT_PREDICT,
    .supports_cold_start = true,
    .approximates_large_pools = true,
    .options = UHERDING_OPTIONS,
    .options_bytes = sizeof(UHerdingOptions),
    .select = select_uherding,
    .count_trainings = count_trainings,
};
