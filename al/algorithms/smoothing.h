// Neighbor smoothing of an embedding. Most of a row's nearest neighbors share its class but not its
// noise, so averaging over them tightens the classes without any label.
#pragma once

#include "nn/math/matrix.h"

// Writes each row minus the mean row, scaled to `norm`, at intervals of `stride`. The mean holds no
// class information.
void write_centered_rows(Matrix matrix, float norm, float *output, size_t stride);

// Writes the centered, smoothed and normalized rows, in time near-linear in their count. `values`
// may be embedding.data.
void smoothing_write_rows(Matrix embedding, float *values);
