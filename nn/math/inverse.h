// The inverse of a symmetric positive definite matrix.
#pragma once

#include "nn/math/matrix.h"

// Writes the inverse of `matrix` + `ridge` I, computed in f64. `matrix` is a finite Gram matrix,
// and `ridge` is positive. It is raised if the rounding errors of `matrix` make the sum indefinite.
// `inverse` may be matrix.data.
void matrix_invert_with_ridge(Matrix matrix, double ridge, float *inverse);
