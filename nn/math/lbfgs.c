#include "nn/math/lbfgs.h"

#include <math.h>
#include <string.h>

#include "core/base/context.h"
#include "core/base/memory.h"
#include "nn/kernels/rows.h"

constexpr int HISTORY_SIZE = 10;
constexpr int MAX_ITERATION_COUNT = 5000;
constexpr int MAX_BACKTRACK_COUNT = 20;
constexpr double ARMIJO_CONSTANT = 1e-4;

// The pair (s, y) of one iteration.
typedef struct {
    float *step;
    float *gradient_change;
    double curvature; // their dot product
} CorrectionPair;

typedef struct {
    float *x;
    float *gradient;
    double value;
} Iterate;

typedef struct {
    const RowKernels *kernels;
    LbfgsObjective objective;
    void *context;
    int dimension;
    CorrectionPair history[HISTORY_SIZE]; // oldest first
    int pair_count;
} Solver;

static float compute_dot_product(const Solver *solver, const float *a, const float *b) {
    return solver->kernels->compute_dot_product(a, b, solver->dimension);
}

// y += factor * x.
static void add_scaled(float *y, double factor, const float *x, int dimension) {
    float scale = (float)factor;
#pragma omp simd
    for (int i = 0; i < dimension; i++) {
        y[i] += scale * x[i];
    }
}

// The multiple of the identity that approximates the inverse Hessian before the corrections.
static float compute_initial_scale(const Solver *solver) {
    if (solver->pair_count < 1) {
        return 1;
    }
    const CorrectionPair *latest = &solver->history[solver->pair_count - 1];
    return (float)latest->curvature /
           compute_dot_product(solver, latest->gradient_change, latest->gradient_change);
}

// The two-loop recursion: direction = -(inverse Hessian) * gradient.
static void compute_direction(const Solver *solver, const float *gradient, float *direction) {
    int dimension = solver->dimension;
    double alphas[HISTORY_SIZE];
    memcpy(direction, gradient, dimension * sizeof(float));
    for (int i = solver->pair_count - 1; i >= 0; i--) {
        const CorrectionPair *pair = &solver->history[i];
        alphas[i] = compute_dot_product(solver, pair->step, direction) / pair->curvature;
        add_scaled(direction, -alphas[i], pair->gradient_change, dimension);
    }
    float scale = compute_initial_scale(solver);
#pragma omp simd
    for (int i = 0; i < dimension; i++) {
        direction[i] *= -scale;
    }
    for (int i = 0; i < solver->pair_count; i++) {
        const CorrectionPair *pair = &solver->history[i];
        double beta =
            compute_dot_product(solver, pair->gradient_change, direction) / pair->curvature;
        add_scaled(direction, -alphas[i] - beta, pair->step, dimension);
    }
}

static void update_history(Solver *solver, const Iterate *current, const Iterate *next) {
    if (solver->pair_count == HISTORY_SIZE) { // reuses the oldest pair's arrays
        CorrectionPair oldest = solver->history[0];
        solver->pair_count--;
        memmove(solver->history, solver->history + 1, solver->pair_count * sizeof oldest);
        solver->history[solver->pair_count] = oldest;
    }
    CorrectionPair *pair = &solver->history[solver->pair_count];
#pragma omp simd
    for (int i = 0; i < solver->dimension; i++) {
        pair->step[i] = next->x[i] - current->x[i];
        pair->gradient_change[i] = next->gradient[i] - current->gradient[i];
    }
    pair->curvature = compute_dot_product(solver, pair->step, pair->gradient_change);
    if (pair->curvature > 0) { // otherwise the approximation would not be positive definite
        solver->pair_count++;
    }
}

// Backtracks from a step length of 1 by halving. Returns whether `next` has a lower value.
static bool search_line(const Solver *solver, const Iterate *current, const float *direction,
                        Iterate *next) {
    double slope = compute_dot_product(solver, current->gradient, direction);
    if (!(slope < 0)) {
        return false;
    }
    for (int backtrack_count = 0; backtrack_count < MAX_BACKTRACK_COUNT; backtrack_count++) {
        double step_length = ldexp(1, -backtrack_count);
        memcpy(next->x, current->x, solver->dimension * sizeof(float));
        add_scaled(next->x, step_length, direction, solver->dimension);
        next->value = solver->objective(solver->context, next->x, next->gradient);
        // By convexity, a slope that is still negative proves a descent that rounding hides.
        if (next->value < current->value + ARMIJO_CONSTANT * step_length * slope ||
            compute_dot_product(solver, next->gradient, direction) < 0) {
            return true;
        }
    }
    return false;
}

static bool has_converged(const float *gradient, int dimension, double tolerance) {
    for (int i = 0; i < dimension; i++) {
        if (fabsf(gradient[i]) > tolerance) {
            return false;
        }
    }
    return true;
}

int lbfgs_minimize(LbfgsObjective objective, void *context, float *x, int dimension,
                   double tolerance) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Solver solver = {
        .kernels = row_kernels_get_current(),
        .objective = objective,
        .context = context,
        .dimension = dimension,
    };
    for (int i = 0; i < HISTORY_SIZE; i++) {
        solver.history[i].step = ALLOCATION_LIST_NEW(&allocations, float, dimension);
        solver.history[i].gradient_change = ALLOCATION_LIST_NEW(&allocations, float, dimension);
    }
    float *direction = ALLOCATION_LIST_NEW(&allocations, float, dimension);
    Iterate current = {.x = x, .gradient = ALLOCATION_LIST_NEW(&allocations, float, dimension)};
    Iterate next = {.x = ALLOCATION_LIST_NEW(&allocations, float, dimension),
                    .gradient = ALLOCATION_LIST_NEW(&allocations, float, dimension)};

    current.value = objective(context, current.x, current.gradient);
    int iteration_count = 0;
    while (iteration_count < MAX_ITERATION_COUNT &&
           !has_converged(current.gradient, dimension, tolerance)) {
        context_throw_if_canceled();
        compute_direction(&solver, current.gradient, direction);
        if (!search_line(&solver, &current, direction, &next)) {
            break;
        }
        update_history(&solver, &current, &next);
        memcpy(current.x, next.x, dimension * sizeof(float));
        memcpy(current.gradient, next.gradient, dimension * sizeof(float));
        current.value = next.value;
        iteration_count++;
    }
    return iteration_count;
}
