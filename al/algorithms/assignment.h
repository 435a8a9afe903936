// The assignment problem, solved by the Hungarian method.
#pragma once

#include "nn/math/matrix.h"

// For each row of the square matrix `scores`, its column in a one-to-one assignment with the
// maximum sum. The caller frees the result.
int *assignment_maximize(const double *scores, int row_count);

// The SCBS paper's assignment: a class for each cluster, such that the most labeled rows lie in the
// cluster of their class. A row's cluster is that of its highest membership. The caller frees the
// result.
int *assign_classes_to_clusters(Matrix memberships, const int *labeled_indices, const int *labels,
                                int labeled_count);
