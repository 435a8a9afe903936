// The arrays that a caller selects from, and their validation.
#pragma once

#include "experiments/embeddings/array_file.h"

typedef struct {
    const Array *array; // nullptr if absent
    const char *name;   // for error messages
} NamedArray;

typedef struct [[gnu::designated_init]] {
    NamedArray embeddings;      // n x d
    NamedArray probabilities;   // n x class_count, or sample_count x n x class_count
    NamedArray labels;          // n integers, NO_LABEL for an unlabeled row
    ArrayFile *embeddings_file; // optional; contains the embeddings, and gives up their data
    // Optional. For each row, the first row of the same image. Of such copies with equal
    // embeddings, one is a candidate, or none if one is labeled.
    const int *first_copy_indices;
} InputArrays;

typedef struct {
    int row_count;
    const char *row_count_source; // the name of an array with that many rows
    int class_count;              // 0 if neither the caller nor the probabilities give it
    FeatureMatrix features;       // {} without embeddings
    int *labeled_indices;         // ascending
    int *labels;
    int labeled_count;
} ValidatedArrays;

// Checks the shapes and the values. `class_count` is 0 if it is unknown.
[[nodiscard]] bool validated_arrays_init(ValidatedArrays *validated, const InputArrays *arrays,
                                         int class_count, Error *error);
// Accepts {}.
void validated_arrays_deinit(ValidatedArrays *validated);
