#include "core/base/sort.h"

#include <string.h>

#include "core/base/memory.h"

int *copy_ints(const int *values, int count) {
    int *copy = NEW(int, count);
    if (count > 0) {
        memcpy(copy, values, count * sizeof *copy);
    }
    return copy;
}

int *create_index_range(int count) {
    int *indices = NEW(int, count);
    for (int i = 0; i < count; i++) {
        indices[i] = i;
    }
    return indices;
}

static int compare_ints(const void *left_pointer, const void *right_pointer) {
    int left = *(const int *)left_pointer;
    int right = *(const int *)right_pointer;
    return (left > right) - (left < right);
}

static int compare_doubles(const void *left_pointer, const void *right_pointer) {
    double left = *(const double *)left_pointer;
    double right = *(const double *)right_pointer;
    return (left > right) - (left < right);
}

static int compare_by_descending_value(const void *left_index, const void *right_index,
                                       void *user_data) {
    const double *values = user_data;
    int order =
        compare_doubles(&values[*(const int *)right_index], &values[*(const int *)left_index]);
    return order != 0 ? order : compare_ints(left_index, right_index);
}

int *argsort_descending(const double *values, int count) {
    int *indices = create_index_range(count);
    qsort_r(indices, count, sizeof *indices, compare_by_descending_value, (void *)values);
    return indices;
}

void sort_ints(int *values, int count) {
    qsort(values, count, sizeof *values, compare_ints);
}

void sort_doubles(double *values, int count) {
    qsort(values, count, sizeof *values, compare_doubles);
}
