// Limited-memory BFGS, for smooth convex problems.
#pragma once

// Returns the objective's value at `x`, and writes its gradient.
typedef double (*LbfgsObjective)(void *context, const float *x, float *gradient);

// Updates `x` in place until no entry of the gradient exceeds `tolerance` in magnitude, the line
// search finds no descent in f32, or 5000 iterations have run. Returns the iteration count.
int lbfgs_minimize(LbfgsObjective objective, void *context, float *x, int dimension,
                   double tolerance);
