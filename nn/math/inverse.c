#include "nn/math/inverse.h"

#include <lapacke.h>

#include "core/base/memory.h"
#include "nn/math/solver_lock.h"

constexpr double RIDGE_GROWTH_FACTOR = 10;

// Writes the entries with column <= row. Returns whether the sum is positive definite.
static bool invert_lower_triangle(Matrix matrix, double ridge, double *values) {
    int dimension = matrix.row_count;
    for (size_t i = 0; i < (size_t)dimension; i++) {
        for (size_t j = 0; j <= i; j++) {
            values[i * dimension + j] = matrix.data[i * dimension + j];
        }
        values[i * dimension + i] += ridge;
    }
    [[maybe_unused, gnu::cleanup(solver_lock_release)]] pthread_mutex_t *lock =
        solver_lock_acquire();
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', dimension, values, dimension) == 0 &&
           LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', dimension, values, dimension) == 0;
}

void matrix_invert_with_ridge(Matrix matrix, double ridge, float *inverse) {
    size_t dimension = matrix.row_count;
    AUTO_FREE double *values = NEW(double, dimension *dimension);
    while (!invert_lower_triangle(matrix, ridge, values) && isfinite(ridge)) {
        ridge *= RIDGE_GROWTH_FACTOR;
    }
    for (size_t i = 0; i < dimension; i++) {
        for (size_t j = 0; j <= i; j++) {
            inverse[i * dimension + j] = (float)values[i * dimension + j];
            inverse[j * dimension + i] = (float)values[i * dimension + j];
        }
    }
}
