// Sorting and ranking. Ties always go to the lower index.
#pragma once

// These return new arrays, which the caller frees.
int *copy_ints(const int *values, int count);
// 0 .. count - 1.
int *create_index_range(int count);
// The indices of `values`, in descending order of value.
int *argsort_descending(const double *values, int count);

// In place, ascending.
void sort_ints(int *values, int count);
void sort_doubles(double *values, int count);
