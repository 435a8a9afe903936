// Internal to class_names.h: the distinct spellings in a set of label files, and their classes.
#pragma once

#include "experiments/labeling/class_names.h"

// All uses of one exact string.
typedef struct {
    const char *text;
    const char *key; // equal for the spellings of one class
    const LabelUse *first_use;
    int last_file_index;
    int use_count;
    int directory_use_count; // uses for an image in a directory of this name
    int class_index;
} Spelling;

typedef struct {
    AllocationList allocations;
    Spelling *spellings; // sorted by key, then the most frequent first
    int spelling_count;
    const char **class_names; // grown by vocabulary_add_class
    int class_count;
} Vocabulary;

// Borrows `uses`. There are no classes yet, and each `class_index` is 0.
void vocabulary_init(Vocabulary *vocabulary, const LabelUse *uses, int use_count);
void vocabulary_deinit(Vocabulary *vocabulary);
// Borrows `name`.
void vocabulary_add_class(Vocabulary *vocabulary, const char *name);
