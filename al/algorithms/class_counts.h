// The histogram of a list of labels.
#pragma once

// For each class, its number of occurrences in `labels`. The caller frees the result.
int *count_labels_by_class(const int *labels, int label_count, int class_count);
