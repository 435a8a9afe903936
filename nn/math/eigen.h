// The smallest eigenpairs of a sparse graph's unnormalized Laplacian, L = D - W.
#pragma once

#include <stddef.h>

#include "core/base/error.h"

// An undirected graph in compressed sparse row form, with each edge stored in both directions.
typedef struct {
    int node_count;
    const size_t *edge_offsets; // node i has the edges edge_offsets[i] .. edge_offsets[i + 1] - 1
    const int *edge_targets;
    const float *edge_weights;
} SparseGraph;

// Writes the eigenvalues in ascending order, and the eigenvectors as the columns of a
// node_count x eigenpair_count matrix. Each connected component is solved separately, because the
// Lanczos method cannot resolve a repeated eigenvalue. Among the zero eigenvalues, those of larger
// components come first.
[[nodiscard]] bool laplacian_compute_eigenpairs(const SparseGraph *graph, int eigenpair_count,
                                                double *eigenvalues, float *eigenvectors,
                                                Error *error);
// The same for D^-1/2 L D^-1/2, to a tolerance of 1e-5. Its eigenvalues are at most 2, whatever the
// degrees, so it converges in far fewer iterations on a large graph.
[[nodiscard]] bool laplacian_compute_normalized_eigenpairs(const SparseGraph *graph,
                                                           int eigenpair_count, double *eigenvalues,
                                                           float *eigenvectors, Error *error);
