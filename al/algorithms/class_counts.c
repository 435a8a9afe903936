#include "al/algorithms/class_counts.h"

#include "core/base/memory.h"

int *count_labels_by_class(const int *labels, int label_count, int class_count) {
    int *class_counts = NEW(int, class_count);
    for (int i = 0; i < label_count; i++) {
        class_counts[labels[i]]++;
    }
    return class_counts;
}
