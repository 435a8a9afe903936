// The labeling page: one HTML file with a round's images inside it.
#pragma once

#include "data/datasets/image_set.h"
#include "experiments/labeling/class_list.h"
#include "experiments/labeling/manifest.h"

#define PAGE_FILE_NAME "label.html"

// The shell command that the page shows. It appends each flag's value, which only it knows.
typedef struct [[gnu::designated_init]] {
    const char *preamble;     // enters the working directory
    const char *prefix;       // nullptr shows no command
    const char *labels_flag;  // for the downloaded file
    const char *classes_flag; // for the page's classes; nullptr if they are inferred
} PageCommand;

// A model's probabilities of the first `class_count` classes, with a row for each image that is not
// a validation image. {} without a model.
typedef struct [[gnu::designated_init]] {
    const float *probabilities;
    int class_count;
} Suggestions;

typedef struct [[gnu::designated_init]] {
    const ImageSet *images;
    const int *image_ids; // of the entries of `manifest`
    const Manifest *manifest;
    const char *output_directory;
    ClassList classes;
    Suggestions suggestions;
    const int *current_labels; // of an audit, whose download holds corrections; else nullptr
    PageCommand command;
} PageRequest;

// The caller frees the result.
[[nodiscard]] char *labeling_page_format(const PageRequest *request, Error *error);
