// Synthetic matrices, and their .npy files. The matrices are released when the case ends.
#pragma once

#include "nn/math/matrix.h"
#include "tests/support/support.h"

// Unit vectors; row i is drawn around center i % `cluster_count`.
Matrix create_clustered_rows(Rng *rng, int row_count, int column_count, int cluster_count,
                             float stddev);
Matrix create_random_probabilities(Rng *rng, int row_count, int class_count);

// With a `sample_count` above 0, the shape is (sample_count, rows / sample_count, columns).
void write_float_npy(const char *path, Matrix matrix, int sample_count);
// Row i has the label i % `class_count` if i < `labeled_count`, and otherwise -1.
void write_label_npy(const char *path, int row_count, int labeled_count, int class_count);
