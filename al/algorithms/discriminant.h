// Linear discriminant analysis with soft labels: the classes are Gaussians of equal prior
// probability that share one covariance matrix.
#pragma once

#include "nn/math/distance_index.h"

// `memberships` has a row of class probabilities for each of `rows`. `shrinkage` times the mean
// variance within the classes is added to the covariance's diagonal. Writes the weights of each
// class, and then the biases; a class without members has the weights 0 and a very low bias.
void discriminant_fit(RowSet rows, Matrix memberships, double shrinkage, float *head);
