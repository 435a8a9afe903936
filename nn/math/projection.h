// Dimensionality reduction for radius search. An orthogonal projection never increases a distance,
// so a pair that is outside the radius after the projection is also outside it before.
#pragma once

#include "nn/math/matrix.h"

// Projects `points` onto the number of principal directions that minimizes the search's cost, as
// estimated from a sample. The caller frees the result's data, which is nullptr if no projection
// reduces the cost.
Matrix project_for_radius_search(Matrix points, float squared_radius);
