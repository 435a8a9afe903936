// Let P be the inverse so far, and F the target. By the Sherman-Morrison formula, adding (sign 1)
// or removing (sign -1) a vector v lowers the objective by
//
//     sign * (v^T P F P v) / (1 + sign * v^T P v).
//
// Both quadratic forms have rank-one updates, so a step costs O(d) for each candidate, not O(d^2).
#include "al/algorithms/optimal_design.h"

#include <float.h>

#include "core/base/context.h"
#include "core/base/memory.h"
#include "nn/kernels/rows.h"
#include "nn/math/inverse.h"

constexpr int OVERSAMPLING_FACTOR = 2;
constexpr int BLOCK_ROW_COUNT = 1024;
constexpr size_t MIN_PARALLEL_VALUE_COUNT = 1 << 18;

typedef struct {
    const RowKernels *kernels;
    Matrix vectors;
    Matrix target;
    double sign;
    float *inverse;        // P
    double *variances;     // v^T P v, for each vector
    double *sensitivities; // v^T P F P v, for each vector
    bool *is_used;
    float *scratch; // three vectors
    AllocationList allocations;
} DesignSearch;

static void design_search_deinit(DesignSearch *search) {
    allocation_list_deinit(&search->allocations);
}

static Matrix get_inverse(const DesignSearch *search) {
    Matrix inverse = search->target;
    inverse.data = search->inverse;
    return inverse;
}

static double compute_dot_product(const DesignSearch *search, const float *a, const float *b) {
    return search->kernels->compute_dot_product(a, b, search->vectors.column_count);
}

static void compute_quadratic_forms(DesignSearch *search) {
    size_t dimension = search->vectors.column_count;
    AUTO_FREE float *solved = NEW_ALIGNED(float, BLOCK_ROW_COUNT *dimension);
    AUTO_FREE float *weighted = NEW_ALIGNED(float, BLOCK_ROW_COUNT *dimension);
    for (int first = 0; first < search->vectors.row_count; first += BLOCK_ROW_COUNT) {
        context_throw_if_canceled();
        int row_count = MIN(BLOCK_ROW_COUNT, search->vectors.row_count - first);
        Matrix block = matrix_slice_rows(search->vectors, first, row_count);
        matrix_multiply(block, get_inverse(search), MULTIPLY_AB, solved);
        Matrix solved_block = block;
        solved_block.data = solved;
        matrix_multiply(solved_block, search->target, MULTIPLY_AB, weighted);
        for (int i = 0; i < row_count; i++) {
            const float *row = matrix_get_row(solved_block, i);
            search->variances[first + i] =
                compute_dot_product(search, row, matrix_get_row(block, i));
            search->sensitivities[first + i] =
                compute_dot_product(search, row, weighted + i * dimension);
        }
    }
}

// `search` starts as {}.
static void design_search_init(DesignSearch *search, const DesignProblem *problem, double sign) {
    AllocationList *allocations = &search->allocations;
    size_t dimension = problem->candidates.column_count;
    int row_count = problem->candidates.row_count;
    search->kernels = row_kernels_get_current();
    search->vectors = problem->candidates;
    search->target = problem->target;
    search->sign = sign;
    search->inverse = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, dimension *dimension);
    search->variances = ALLOCATION_LIST_NEW(allocations, double, row_count);
    search->sensitivities = ALLOCATION_LIST_NEW(allocations, double, row_count);
    search->is_used = ALLOCATION_LIST_NEW(allocations, bool, row_count);
    search->scratch = ALLOCATION_LIST_NEW(allocations, float, 3 * dimension);
    matrix_invert_with_ridge(problem->information, problem->ridge, search->inverse);
    compute_quadratic_forms(search);
}

// The exact denominator is positive; the lower limit guards against rounding errors.
static double compute_update_factor(const DesignSearch *search, int row_index) {
    return search->sign / MAX(1 + search->sign * search->variances[row_index], FLT_EPSILON);
}

static int find_best_vector(const DesignSearch *search) {
    int best_index = -1;
    double best_decrease = 0;
    for (int i = 0; i < search->vectors.row_count; i++) {
        double decrease = search->sensitivities[i] * compute_update_factor(search, i);
        if (!search->is_used[i] && (best_index < 0 || decrease > best_decrease)) {
            best_index = i;
            best_decrease = decrease;
        }
    }
    return best_index;
}

static void multiply_vector(const DesignSearch *search, Matrix matrix, const float *vector,
                            float *product) {
    for (int i = 0; i < matrix.row_count; i++) {
        product[i] = (float)compute_dot_product(search, matrix_get_row(matrix, i), vector);
    }
}

// P -= factor * u u^T, where u = P v for the vector `row_index`.
static void apply_update(DesignSearch *search, int row_index) {
    size_t dimension = search->vectors.column_count;
    float *solved = search->scratch;               // u
    float *weighted = solved + dimension;          // F u
    float *solved_weighted = weighted + dimension; // P F u
    multiply_vector(search, get_inverse(search), matrix_get_row(search->vectors, row_index),
                    solved);
    multiply_vector(search, search->target, solved, weighted);
    multiply_vector(search, get_inverse(search), weighted, solved_weighted);
    double factor = compute_update_factor(search, row_index);
    double sensitivity = compute_dot_product(search, solved, weighted);
    int row_count = search->vectors.row_count;
#pragma omp parallel for if (row_count * dimension > MIN_PARALLEL_VALUE_COUNT)
    for (int i = 0; i < row_count; i++) {
        const float *row = matrix_get_row(search->vectors, i);
        double covariance = compute_dot_product(search, row, solved);
        double cross_term = compute_dot_product(search, row, solved_weighted);
        double coefficient = factor * covariance;
        search->variances[i] -= coefficient * covariance;
        search->sensitivities[i] += coefficient * (coefficient * sensitivity - 2 * cross_term);
    }
    for (size_t i = 0; i < dimension; i++) {
        float coefficient = (float)(factor * solved[i]);
        float *inverse_row = search->inverse + i * dimension;
#pragma omp simd
        for (size_t j = 0; j < dimension; j++) {
            inverse_row[j] -= coefficient * solved[j];
        }
    }
}

static void run_greedy_steps(const DesignProblem *problem, double sign, int step_count,
                             int *row_indices) {
    [[gnu::cleanup(design_search_deinit)]] DesignSearch search = {};
    design_search_init(&search, problem, sign);
    for (int step = 0; step < step_count; step++) {
        context_throw_if_canceled();
        row_indices[step] = find_best_vector(&search);
        search.is_used[row_indices[step]] = true;
        apply_update(&search, row_indices[step]);
    }
}

// Marks the `removal_count` positions of `added_indices` to remove. The search starts from a new
// inverse, because an added vector's quadratic forms have lost most of their digits.
static void mark_removals(const DesignProblem *problem, const int *added_indices, int added_count,
                          int removal_count, bool *is_removed) {
    size_t dimension = problem->candidates.column_count;
    AUTO_FREE float *vectors = matrix_gather_rows(problem->candidates, added_indices, added_count);
    AUTO_FREE float *information = NEW_ALIGNED(float, dimension *dimension);
    memcpy(information, problem->information.data, dimension * dimension * sizeof(float));
    DesignProblem removal = *problem;
    removal.candidates.data = vectors;
    removal.candidates.row_count = added_count;
    removal.information.data = information;
    matrix_multiply(removal.candidates, removal.candidates, MULTIPLY_AT_B | MULTIPLY_ACCUMULATE,
                    information);
    AUTO_FREE int *positions = NEW(int, removal_count);
    run_greedy_steps(&removal, -1, removal_count, positions);
    for (int i = 0; i < removal_count; i++) {
        is_removed[positions[i]] = true;
    }
}

void optimal_design_select(const DesignProblem *problem, int budget, int *selected_indices) {
    int added_count = MIN(OVERSAMPLING_FACTOR * budget, problem->candidates.row_count);
    AUTO_FREE int *added_indices = NEW(int, added_count);
    run_greedy_steps(problem, 1, added_count, added_indices);
    AUTO_FREE bool *is_removed = NEW(bool, added_count);
    mark_removals(problem, added_indices, added_count, added_count - budget, is_removed);
    int selected_count = 0;
    for (int i = 0; i < added_count; i++) {
        if (!is_removed[i]) {
            selected_indices[selected_count++] = added_indices[i];
        }
    }
}
