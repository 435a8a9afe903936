// The spectral embedding of a nearest-neighbor graph.
#pragma once

#include "core/base/memory.h"
#include "nn/math/eigen.h"
#include "nn/math/matrix.h"

// Connects each point to its `neighbor_count` nearest neighbors, with weight 1 if the relation is
// mutual and 1/2 otherwise. `allocations` owns the graph's arrays.
SparseGraph spectral_build_graph(Matrix points, int neighbor_count, AllocationList *allocations);

// Writes the first `dimension` eigenvalues of that graph's Laplacian, and the eigenvectors as
// row_count x dimension.
[[nodiscard]] bool spectral_embed(Matrix points, int neighbor_count, int dimension,
                                  double *eigenvalues, float *eigenvectors, Error *error);
// The same in near-linear time, with approximate neighbors and the normalized Laplacian.
[[nodiscard]] bool spectral_embed_approximate(Matrix points, int neighbor_count, int dimension,
                                              double *eigenvalues, float *eigenvectors,
                                              Error *error);
