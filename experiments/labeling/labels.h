// A user's labels, matched to the images of a directory.
#pragma once

#include "data/datasets/subset.h"
#include "experiments/labeling/class_list.h"
#include "experiments/labeling/label_file.h"

typedef struct {
    int *indices; // ascending within Labels
    int *labels;
    int labeled_count;
} LabeledSet;

LabeledSet labeled_set_allocate(int capacity, AllocationList *allocations);
void labeled_set_append(LabeledSet *set, int index, int label);

typedef struct {
    // Those of `class_list` in its order, or else those that have a training label, sorted.
    ClassList classes;
    ClassList all_classes; // `classes`, then those that only held-out images have
    LabeledSet pool;       // the training labels, by pool row
    // For each training label, its round: from 0 to `round_count` - 1, in the order of labeling.
    // Labels of no recorded round come first, with one round for each file.
    int *round_indices;
    int round_count;
    // The held-out labels, which index `all_classes`.
    LabeledSet validation; // by pool row
    LabeledSet test;       // by image id
    int *skipped_rows;     // pool rows labeled "?", which are neither selected nor trained on
    int skipped_count;
    int *pending_rows; // validation images that have no label yet
    int pending_count;
    int unmatched_count;        // labels whose image is gone
    AllocationList allocations; // owns the arrays and the class names
} Labels;

typedef struct [[gnu::designated_init]] {
    const Dataset *dataset;
    const Subset *subset;
    const char *const *label_paths;
    int label_path_count;
    const char *class_list; // "cat,dog", or nullptr
    LabelColumnNames column_names;
} LabelRequest;

// A label of one copy of an image holds for all copies. Labels without an image are logged and
// left out; conflicting or ambiguous ones are an error.
[[nodiscard]] bool labels_read(LabelRequest request, Labels *labels, Error *error);
// Accepts {}.
void labels_deinit(Labels *labels);
