// The default for users' data: herding weighted by uncertainty, with nothing to tune and no extra
// network training. With few labels all weights are near 1, so it selects typical points; with
// many, only the points near a decision boundary have a large weight. A linear learner gets a part
// of each batch by machine teaching.
#include <math.h>

#include "al/algorithms/class_counts.h"
#include "al/algorithms/neighbors.h"
#include "al/algorithms/smoothing.h"
#include "al/algorithms/teaching.h"
#include "al/selection/primitives.h"
#include "al/strategies/herding.h"
#include "al/strategies/options.h"
#include "core/base/sort.h"

// The length scale, as a fraction of the RMS distance to the nearest labeled point.
static constexpr double LENGTH_SCALE_FRACTION = 0.6;
// A self-trained learner is confident even where its pseudo-labels hide an unseen class.
static constexpr double SELF_TRAINED_TEMPERATURE = 3;

// Teaching starts at this many labels for each class seen so far; until then, the teacher lacks too
// many classes.
static constexpr int MIN_TEACHING_LABELS_PER_CLASS = 3;
// It takes half of the batch, but at most one row for this many labels.
static constexpr int LABELS_PER_TAUGHT_ROW = 4;
static constexpr int MAX_TEACHING_CANDIDATE_COUNT = 10'000;

static const Option OPTIONS[] = {
    CANDIDATES_OPTION(nullptr),
    EXACT_OPTION,
    {},
};

// A label helps the points that are near it both in the embedding and in the network's features, so
// the two are concatenated with equal weight.
static bool concatenate_features(const SelectionRequest *request, Matrix embedding, Matrix *points,
                                 Error *error) {
    Matrix features;
    if (!pool_get_matrix(request->pool, INPUT_FEATURES, &features, error)) {
        return false;
    }
    size_t dimension = (size_t)embedding.column_count + features.column_count;
    size_t value_count = dimension * embedding.row_count;
    float *values = ALLOCATION_LIST_NEW_ALIGNED(request->allocations, float, value_count);
    write_centered_rows(embedding, sqrtf(0.5F), values, dimension);
    write_centered_rows(features, sqrtf(0.5F), values + embedding.column_count, dimension);
    *points =
        (Matrix){.data = values, .row_count = embedding.row_count, .column_count = (int)dimension};
    return true;
}

// Trains `learner` on the labeled rows. The caller frees the result, which has a row of
// probabilities for each of `row_indices`.
static float *fit_and_predict(const Pool *pool, FitLearner learner, const int *row_indices,
                              int row_count, Error *error) {
    FitPredictRequest request = {.row_indices = pool->labeled_indices,
                                 .labels = pool->labels,
                                 .labeled_count = pool->labeled_count,
                                 .predicted_indices = row_indices,
                                 .predicted_count = row_count,
                                 .learner = learner};
    AUTO_FREE float *probabilities = NEW(float, (size_t)row_count * pool->class_count);
    if (!pool_fit_predict(pool, &request, probabilities, error)) {
        return nullptr;
    }
    return TAKE(probabilities);
}

// The fraction of rows on which the learner and softmax regression on the embedding predict the
// same class.
static bool compute_agreement(const Pool *pool, float *agreement, Error *error) {
    Matrix probabilities;
    if (!pool_get_matrix(pool, INPUT_PROBABILITIES, &probabilities, error)) {
        return false;
    }
    AUTO_FREE int *all_indices = create_index_range(pool->row_count);
    AUTO_FREE float *linear_probabilities =
        fit_and_predict(pool, FIT_LINEAR_LEARNER, all_indices, pool->row_count, error);
    if (!linear_probabilities) {
        return false;
    }
    size_t class_count = pool->class_count;
    int agreeing_count = 0;
    for (int i = 0; i < pool->row_count; i++) {
        int label = vector_argmax(matrix_get_row(probabilities, i), pool->class_count);
        int linear_label = vector_argmax(linear_probabilities + i * class_count, pool->class_count);
        agreeing_count += label == linear_label;
    }
    *agreement = (float)agreeing_count / (float)pool->row_count;
    return true;
}

// Raises each weight to the power `agreement`. A poorly trained network is uncertain about the
// wrong points, and its low agreement moves all positive weights towards 1.
static bool scale_uncertainty_by_agreement(const Pool *pool, float *weights,
                                           Diagnostics *diagnostics, Error *error) {
    float agreement;
    if (!compute_agreement(pool, &agreement, error)) {
        return false;
    }
    diagnostics_set_number(diagnostics, "agreement", agreement);
    for (int i = 0; i < pool->row_count; i++) {
        weights[i] = weights[i] > 0 ? powf(weights[i], agreement) : 0;
    }
    return true;
}

static double compute_length_scale(const Pool *pool, Matrix points) {
    AUTO_FREE float *squared_distances =
        neighbors_compute_min_distances(points, pool->labeled_indices, pool->labeled_count);
    double mean = 0;
    for (int i = 0; i < pool->row_count; i++) {
        mean += (double)squared_distances[i] / pool->row_count;
    }
    return mean > 1e-6 && isfinite(mean) ? LENGTH_SCALE_FRACTION * sqrt(mean) : 1;
}

static int get_teaching_budget(const Pool *pool, int budget) {
    if (!pool->has_model || !pool->is_linear_probe) {
        return 0;
    }
    AUTO_FREE int *label_counts =
        count_labels_by_class(pool->labels, pool->labeled_count, pool->class_count);
    int seen_class_count = 0;
    for (int label = 0; label < pool->class_count; label++) {
        seen_class_count += label_counts[label] > 0;
    }
    if (pool->labeled_count < MIN_TEACHING_LABELS_PER_CLASS * seen_class_count) {
        return 0;
    }
    int max_budget = MIN(pool->labeled_count / LABELS_PER_TAUGHT_ROW, MAX_TEACHING_CANDIDATE_COUNT);
    return MIN(budget / 2, max_budget);
}

// The teacher is the self-training learner.
static bool select_by_teaching(const SelectionRequest *request, Matrix embedding, int budget,
                               int *selected_indices, Error *error) {
    const Pool *pool = request->pool;
    Matrix probabilities;
    if (!pool_get_matrix(pool, INPUT_PROBABILITIES, &probabilities, error)) {
        return false;
    }
    int candidate_count = MIN(pool->unlabeled_count, MAX_TEACHING_CANDIDATE_COUNT);
    AUTO_FREE int *candidate_indices = NEW(int, candidate_count);
    select_uniformly(pool, request->rng, candidate_count, candidate_indices);
    AUTO_FREE float *teacher_values =
        fit_and_predict(pool, FIT_SELF_TRAINING_LEARNER, candidate_indices, candidate_count, error);
    if (!teacher_values) {
        return false;
    }
    AUTO_FREE float *student_values =
        matrix_gather_rows(probabilities, candidate_indices, candidate_count);
    TeachingProblem problem = {
        .labeled_rows = {.matrix = embedding,
                         .row_indices = pool->labeled_indices,
                         .row_count = pool->labeled_count},
        .candidates = {.matrix = embedding,
                       .row_indices = candidate_indices,
                       .row_count = candidate_count},
        .student_probabilities = {.data = student_values,
                                  .row_count = candidate_count,
                                  .column_count = pool->class_count},
        .teacher_probabilities = {.data = teacher_values,
                                  .row_count = candidate_count,
                                  .column_count = pool->class_count},
    };
    teaching_select(&problem, budget, selected_indices);
    for (int i = 0; i < budget; i++) {
        selected_indices[i] = candidate_indices[selected_indices[i]];
    }
    return true;
}

// Fills the batch after its first `taught_count` rows, which count as labeled.
static void complete_by_herding(const SelectionRequest *request, Matrix points,
                                const float *weights, int taught_count, Selection *selection) {
    Pool pool = *request->pool;
    AUTO_FREE int *center_indices = NEW(int, pool.labeled_count + taught_count);
    memcpy(center_indices, selection->indices, taught_count * sizeof(int));
    for (int i = 0; i < pool.labeled_count; i++) {
        center_indices[taught_count + i] = pool.labeled_indices[i];
    }
    pool.labeled_indices = center_indices;
    pool.labeled_count += taught_count;
    pool.labels = nullptr;
    pool_remove_candidates(&pool, selection->indices, taught_count, request->allocations);
    SelectionRequest herding_request = *request;
    herding_request.pool = &pool;
    herding_request.budget -= taught_count;
    double length_scale = compute_length_scale(&pool, points);
    diagnostics_set_number(&selection->diagnostics, "length_scale", length_scale);
    select_by_herding(&herding_request, points, weights, length_scale,
                      selection->indices + taught_count);
}

static bool select_auto(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    double temperature = pool->is_self_trained ? SELF_TRAINED_TEMPERATURE : 1;
    float *weights = compute_uncertainty_weights(request, temperature, error);
    Matrix embedding;
    if (!weights || !pool_get_matrix(pool, INPUT_EMBEDDING, &embedding, error)) {
        return false;
    }
    int taught_count = get_teaching_budget(pool, request->budget);
    if (taught_count > 0) {
        diagnostics_set_number(&selection->diagnostics, "taught", taught_count);
        if (!select_by_teaching(request, embedding, taught_count, selection->indices, error)) {
            return false;
        }
    }
    Matrix points;
    if (pool->has_model && pool->has_learned_features) {
        if (!scale_uncertainty_by_agreement(pool, weights, &selection->diagnostics, error) ||
            !concatenate_features(request, embedding, &points, error)) {
            return false;
        }
    } else {
        points =
            pool_cache_get_smoothed_rows(pool->cache, embedding, pool->is_embedding_disposable);
    }
    complete_by_herding(request, points, weights, taught_count, selection);
    return true;
}

static int get_version(const StrategyConfig *) {
    return 1;
}

const Strategy AUTO_STRATEGY = {
    .name = "auto",
    .summary = "covering weighted by uncertainty; the default for your own data",
    .required_inputs = INPUT_EMBEDDING | INPUT_LEARNED_FEATURES | INPUT_PROBABILITIES,
    .supports_cold_start = true,
    .approximates_large_pools = true,
    .options = OPTIONS,
    .select = select_auto,
    .get_version = get_version,
};
