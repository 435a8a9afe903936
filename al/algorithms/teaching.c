// The student's logits are linearized. Let x be a row less the labeled mean, with a 1 appended for
// the bias, and H the Hessian of the student's loss if each label has the same curvature. Then
// labeling row c changes the logits of row n by a multiple of
//
//     (x_n^T H^-1 x_c) (teacher_c - student_c),
//
// and a candidate's score is the first-order change of the smoothed agreement
//
//     sum over n of teacher_n . softmax(SHARPNESS logits_n).
#include "al/algorithms/teaching.h"

#include <float.h>

#include "al/algorithms/feature_hashing.h"
#include "core/base/context.h"
#include "core/base/memory.h"
#include "core/base/sort.h"
#include "nn/kernels/rows.h"
#include "nn/math/inverse.h"

constexpr float SHARPNESS = 3;
constexpr float LABEL_CURVATURE = 0.1F;  // a typical p (1 - p)
constexpr double STUDENT_PENALTY = 0.01; // 1 / c, for the linear learner's default
// Labels of different classes hardly interact, so a step selects for one class in this many.
constexpr int CLASSES_PER_SELECTION = 5;

typedef struct {
    const RowKernels *kernels;
    Matrix teacher;
    Matrix points;          // the x
    Matrix inverse_hessian; // H^-1
    float step_size;
    float *logits;
    float *residuals; // teacher - student
    float *scratch;   // one value for each logit
    bool *is_selected;
    AllocationList allocations;
} TeachingState;

static void teaching_state_deinit(TeachingState *state) {
    allocation_list_deinit(&state->allocations);
}

static Matrix gather_augmented_rows(RowSet rows, const float *center, AllocationList *allocations) {
    size_t dimension = feature_hashing_get_dimension(rows.matrix.column_count);
    AUTO_FREE float *hashed = feature_hashing_gather_rows(rows, center);
    float *values =
        ALLOCATION_LIST_NEW_ALIGNED(allocations, float, rows.row_count *(dimension + 1));
    for (size_t i = 0; i < (size_t)rows.row_count; i++) {
        memcpy(values + i * (dimension + 1), hashed + i * dimension, dimension * sizeof(float));
        values[i * (dimension + 1) + dimension] = 1;
    }
    return (Matrix){
        .data = values, .row_count = rows.row_count, .column_count = (int)dimension + 1};
}

static Matrix compute_inverse_hessian(Matrix labeled_points, AllocationList *allocations) {
    int dimension = labeled_points.column_count;
    float *values = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, dimension *dimension);
    matrix_multiply(labeled_points, labeled_points, MULTIPLY_AT_B, values);
    for (int i = 0; i < dimension * dimension; i++) {
        values[i] *= LABEL_CURVATURE;
    }
    Matrix hessian = {.data = values, .row_count = dimension, .column_count = dimension};
    matrix_invert_with_ridge(hessian, STUDENT_PENALTY, values);
    return hessian;
}

// 1 / (1 + curvature x^T H^-1 x), as in a Newton step, with the mean over some candidates. Each
// candidate's own factor would penalize the atypical rows, and selects worse.
static float compute_step_size(const TeachingState *state) {
    constexpr int MAX_SAMPLE_SIZE = 256;
    Matrix sample =
        matrix_slice_rows(state->points, 0, MIN(MAX_SAMPLE_SIZE, state->points.row_count));
    int value_count = sample.row_count * sample.column_count;
    AUTO_FREE float *solved = NEW_ALIGNED(float, value_count);
    matrix_multiply(sample, state->inverse_hessian, MULTIPLY_AB, solved);
    float mean_variance = state->kernels->compute_dot_product(sample.data, solved, value_count) /
                          (float)sample.row_count;
    return 1 / (1 + LABEL_CURVATURE * mean_variance);
}

// `state` starts as {}.
static void teaching_state_init(TeachingState *state, const TeachingProblem *problem) {
    AllocationList *allocations = &state->allocations;
    RowSet labeled_rows = problem->labeled_rows;
    AUTO_FREE float *labeled_values =
        matrix_gather_rows(labeled_rows.matrix, labeled_rows.row_indices, labeled_rows.row_count);
    AUTO_FREE float *center =
        matrix_compute_column_means((Matrix){.data = labeled_values,
                                             .row_count = labeled_rows.row_count,
                                             .column_count = labeled_rows.matrix.column_count});
    state->kernels = row_kernels_get_current();
    state->teacher = problem->teacher_probabilities;
    state->points = gather_augmented_rows(problem->candidates, center, allocations);
    state->inverse_hessian = compute_inverse_hessian(
        gather_augmented_rows(labeled_rows, center, allocations), allocations);
    state->step_size = compute_step_size(state);

    size_t logit_count = (size_t)state->teacher.row_count * state->teacher.column_count;
    state->logits = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, logit_count);
    state->residuals = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, logit_count);
    state->scratch = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, logit_count);
    state->is_selected = ALLOCATION_LIST_NEW(allocations, bool, state->teacher.row_count);
    for (size_t i = 0; i < logit_count; i++) {
        state->logits[i] = logf(MAX(problem->student_probabilities.data[i], FLT_MIN));
    }
}

// Sets the residuals, and writes the agreement's gradient in the logits to `scratch`.
static void compute_gradients(TeachingState *state) {
    int row_count = state->teacher.row_count;
    int class_count = state->teacher.column_count;
    size_t logit_bytes = sizeof(float) * row_count * class_count;
    matrix_apply_softmax(memcpy(state->residuals, state->logits, logit_bytes), row_count,
                         class_count, 1);
    matrix_apply_softmax(memcpy(state->scratch, state->logits, logit_bytes), row_count, class_count,
                         1 / SHARPNESS);
    for (size_t i = 0; i < (size_t)row_count; i++) {
        const float *teacher = matrix_get_row(state->teacher, (int)i);
        float *residual = state->residuals + i * class_count;
        float *gradient = state->scratch + i * class_count;
        float agreement = state->kernels->compute_dot_product(gradient, teacher, class_count);
        for (int label = 0; label < class_count; label++) {
            residual[label] = teacher[label] - residual[label];
            gradient[label] *= teacher[label] - agreement;
        }
    }
}

// Writes or adds points H^-1 rows^T coefficients, which has one value for each logit.
static void propagate(const TeachingState *state, Matrix rows, const float *coefficients,
                      MultiplyMode mode, float *output) {
    int class_count = state->teacher.column_count;
    size_t weight_count = (size_t)rows.column_count * class_count;
    AUTO_FREE float *gradient = NEW_ALIGNED(float, weight_count);
    AUTO_FREE float *step = NEW_ALIGNED(float, weight_count);
    matrix_multiply(
        rows,
        (Matrix){.data = coefficients, .row_count = rows.row_count, .column_count = class_count},
        MULTIPLY_AT_B, gradient);
    Matrix weights = {
        .data = gradient, .row_count = rows.column_count, .column_count = class_count};
    matrix_multiply(state->inverse_hessian, weights, MULTIPLY_AB, step);
    weights.data = step;
    matrix_multiply(state->points, weights, mode, output);
}

// Selects the best candidates that have distinct teacher labels, and returns their count.
static int select_best_candidates(TeachingState *state, int max_count, int *positions) {
    int row_count = state->teacher.row_count;
    size_t class_count = state->teacher.column_count;
    compute_gradients(state);
    propagate(state, state->points, state->scratch, MULTIPLY_AB, state->scratch);
    AUTO_FREE double *scores = NEW(double, row_count);
    for (int i = 0; i < row_count; i++) {
        scores[i] = state->kernels->compute_dot_product(
            state->scratch + i * class_count, state->residuals + i * class_count, (int)class_count);
    }
    AUTO_FREE int *order = argsort_descending(scores, row_count);
    AUTO_FREE bool *is_label_used = NEW(bool, class_count);
    int selected_count = 0;
    for (int rank = 0; rank < row_count && selected_count < max_count; rank++) {
        int position = order[rank];
        int label = vector_argmax(matrix_get_row(state->teacher, position), (int)class_count);
        if (!state->is_selected[position] && !is_label_used[label]) {
            state->is_selected[position] = true;
            is_label_used[label] = true;
            positions[selected_count++] = position;
        }
    }
    return selected_count;
}

static void update_logits(TeachingState *state, const int *positions, int count) {
    Matrix residuals = state->teacher;
    residuals.data = state->residuals;
    AUTO_FREE float *values = matrix_gather_rows(state->points, positions, count);
    AUTO_FREE float *coefficients = matrix_gather_rows(residuals, positions, count);
    for (size_t i = 0; i < (size_t)count * residuals.column_count; i++) {
        coefficients[i] *= state->step_size;
    }
    Matrix rows = {.data = values, .row_count = count, .column_count = state->points.column_count};
    propagate(state, rows, coefficients, MULTIPLY_ACCUMULATE, state->logits);
}

void teaching_select(const TeachingProblem *problem, int budget, int *selected_positions) {
    [[gnu::cleanup(teaching_state_deinit)]] TeachingState state = {};
    teaching_state_init(&state, problem);
    int step_budget = CEIL_DIV(state.teacher.column_count, CLASSES_PER_SELECTION);
    for (int selected_count = 0; selected_count < budget;) {
        context_throw_if_canceled();
        int *positions = selected_positions + selected_count;
        int count =
            select_best_candidates(&state, MIN(step_budget, budget - selected_count), positions);
        update_logits(&state, positions, count);
        selected_count += count;
    }
}
