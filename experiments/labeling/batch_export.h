// The files that one round of labeling starts from: picks.csv with its manifest, the labeling page,
// and Label Studio's tasks and config.
#pragma once

#include "experiments/labeling/page.h"

typedef struct [[gnu::designated_init]] {
    const char *output_directory;
    const ImageSet *images;
    const int *image_ids; // the selected images, then the validation images
    int image_count;
    int validation_count;
    int prior_label_count; // the training labels that the selection used
    ClassList classes;
    Suggestions suggestions;
    PageCommand command;
} BatchExportRequest;

// Fails if writing a round of `image_count` images would replace a file that alba did not write or
// that was edited, or a round of another size. Call it before any work.
[[nodiscard]] bool batch_export_check_directory(const char *output_directory, int image_count,
                                                Error *error);
// Fails in the same cases, and if the directory holds a round of other images, which someone may be
// labeling. Files that cannot be verified, as those of a round without a manifest, get a backup.
[[nodiscard]] bool batch_export_write_files(const BatchExportRequest *request, Error *error);
