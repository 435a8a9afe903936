#include "nn/math/projection.h"

#include <lapacke.h>
#include <math.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "nn/kernels/rows.h"
#include "nn/math/solver_lock.h"

constexpr int SAMPLE_SIZE = 2048;
constexpr int SAMPLED_PAIR_COUNT = 60000;
// The projected dimension is a multiple of this.
constexpr int DIMENSION_STEP = 32;
constexpr int MAX_DIMENSION = 1024;
// With fewer points, computing the directions costs more than the projection saves.
constexpr int MIN_POINTS_PER_DIMENSION = 24;
constexpr int MIN_POINT_COUNT = 3 * SAMPLE_SIZE / 2;
// The cost of an f32 distance, relative to that of a lower bound in the full dimension.
constexpr double EXACT_DISTANCE_COST = 20;
// Covers the rounding error of the projection.
constexpr float SAFETY_FACTOR = 0.9995F;

// An upper bound on the eigenvalues of basis * transpose(basis), by Gershgorin's theorem. It is at
// least 1, and infinite if `basis` contains a NaN.
static double bound_squared_operator_norm(Matrix basis) {
    size_t dimension = basis.row_count;
    size_t entry_count = dimension * dimension;
    AUTO_FREE float *gram_matrix = NEW(float, entry_count);
    matrix_multiply(basis, basis, MULTIPLY_A_BT, gram_matrix);
    double bound = 1;
    for (size_t i = 0; i < dimension; i++) {
        double row_sum = 0;
        for (size_t j = 0; j < dimension; j++) {
            row_sum += fabsf(gram_matrix[i * dimension + j]);
        }
        bound = fmax(bound, isnan(row_sum) ? INFINITY : row_sum);
    }
    return bound;
}

// Returns a square matrix of orthogonal rows in ascending order of variance. The caller frees it.
static float *compute_principal_directions(Matrix sample) {
    int dimension = sample.column_count;
    size_t entry_count = (size_t)dimension * dimension;
    float *directions = NEW(float, entry_count);
    AUTO_FREE float *eigenvalues = NEW(float, dimension);
    matrix_multiply(sample, sample, MULTIPLY_AT_B, directions);
    pthread_mutex_t *lock = solver_lock_acquire();
    // The status is not needed: the scaling below makes any matrix safe to project with.
    LAPACKE_ssyevd(LAPACK_COL_MAJOR, 'V', 'U', dimension, directions, dimension, eigenvalues);
    solver_lock_release(&lock);

    // The search is exact only if no distance increases.
    double squared_norm = bound_squared_operator_norm(
        (Matrix){.data = directions, .row_count = dimension, .column_count = dimension});
    for (size_t i = 0; i < entry_count; i++) {
        directions[i] =
            isinf(squared_norm) ? 0 : (float)(directions[i] * SAFETY_FACTOR / sqrt(squared_norm));
    }
    return directions;
}

// candidate_counts[i] receives the number of sampled pairs that are within the radius in the last
// (i + 1) * DIMENSION_STEP columns of `rotated_sample`.
static void count_candidate_pairs(Matrix rotated_sample, float squared_radius, Rng *rng,
                                  int *candidate_counts) {
    const RowKernels *kernels = row_kernels_get_current();
    int step_count = rotated_sample.column_count / DIMENSION_STEP;
    for (int pair = 0; pair < SAMPLED_PAIR_COUNT; pair++) {
        int other_index = (pair + 1 + rng_next_int(rng, SAMPLE_SIZE - 1)) % SAMPLE_SIZE;
        const float *a = matrix_get_row(rotated_sample, pair % SAMPLE_SIZE);
        const float *b = matrix_get_row(rotated_sample, other_index);
        float distance = 0;
        for (int step = 0; step < step_count && distance < squared_radius; step++) {
            int column = rotated_sample.column_count - (step + 1) * DIMENSION_STEP;
            distance += kernels->compute_squared_distance(a + column, b + column, DIMENSION_STEP);
            candidate_counts[step] += distance < squared_radius;
        }
    }
}

// A lower dimension makes the bounds cheaper, but admits more false candidates. Returns 0 if the
// full dimension is cheapest.
static int select_dimension(Matrix rotated_sample, float squared_radius, Rng *rng) {
    int candidate_counts[MAX_DIMENSION / DIMENSION_STEP] = {};
    count_candidate_pairs(rotated_sample, squared_radius, rng, candidate_counts);
    int step_count = rotated_sample.column_count / DIMENSION_STEP;
    int best_dimension = 0;
    double min_cost = 1;
    for (int step = 0; step < step_count / 2; step++) { // at most half, to limit the memory
        int false_candidate_count = candidate_counts[step] - candidate_counts[step_count - 1];
        double cost = (step + 1.0) / step_count +
                      EXACT_DISTANCE_COST * false_candidate_count / SAMPLED_PAIR_COUNT;
        if (cost < min_cost) {
            min_cost = cost;
            best_dimension = (step + 1) * DIMENSION_STEP;
        }
    }
    return best_dimension;
}

// Returns the differences of SAMPLE_SIZE random pairs, which need no centering, and writes the
// index of each pair's first point. The caller frees the result.
static float *sample_differences(Matrix points, Rng *rng, int *row_indices) {
    size_t dimension = points.column_count;
    size_t value_count = SAMPLE_SIZE * dimension;
    float *differences = NEW(float, value_count);
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        row_indices[i] = rng_next_int(rng, points.row_count);
        const float *a = matrix_get_row(points, row_indices[i]);
        const float *b = matrix_get_row(points, rng_next_int(rng, points.row_count));
        for (size_t j = 0; j < dimension; j++) {
            differences[i * dimension + j] = a[j] - b[j];
        }
    }
    return differences;
}

static Matrix view_sample(const float *values, int dimension) {
    return (Matrix){.data = values, .row_count = SAMPLE_SIZE, .column_count = dimension};
}

Matrix project_for_radius_search(Matrix points, float squared_radius) {
    int dimension = points.column_count;
    if (dimension < 2 * DIMENSION_STEP || dimension > MAX_DIMENSION ||
        points.row_count < MAX(MIN_POINTS_PER_DIMENSION * dimension, MIN_POINT_COUNT)) {
        return (Matrix){};
    }

    Rng rng = rng_create(0);
    int row_indices[SAMPLE_SIZE];
    AUTO_FREE float *differences = sample_differences(points, &rng, row_indices);
    AUTO_FREE float *directions = compute_principal_directions(view_sample(differences, dimension));
    Matrix basis = {.data = directions, .row_count = dimension, .column_count = dimension};

    AUTO_FREE float *sample = matrix_gather_rows(points, row_indices, SAMPLE_SIZE);
    AUTO_FREE float *rotated_sample = NEW(float, (size_t)dimension *SAMPLE_SIZE);
    matrix_multiply(view_sample(sample, dimension), basis, MULTIPLY_A_BT, rotated_sample);
    int projected_dimension =
        select_dimension(view_sample(rotated_sample, dimension), squared_radius, &rng);
    if (projected_dimension == 0) {
        return (Matrix){};
    }

    Matrix leading_directions =
        matrix_slice_rows(basis, dimension - projected_dimension, projected_dimension);
    float *values = memory_allocate_aligned(sizeof(float) * points.row_count * projected_dimension);
    matrix_multiply(points, leading_directions, MULTIPLY_A_BT, values);
    return (Matrix){
        .data = values, .row_count = points.row_count, .column_count = projected_dimension};
}
