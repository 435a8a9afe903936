// Loss functions. Each returns its mean over the batch, and computes the gradient of that mean.
#pragma once

// Softmax cross-entropy. Replaces `logits`, row_count x class_count, by their gradient.
double compute_cross_entropy(float *logits, const int *labels, int row_count, int class_count);
// The same for `targets` that are distributions over the classes.
double compute_soft_cross_entropy(float *logits, const float *targets, int row_count,
                                  int class_count);
