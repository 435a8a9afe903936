// The files of an audit: the ranked labels, and a labeling page for the most suspect ones.
#pragma once

#include "experiments/labeling/page.h"

#define AUDIT_FILE_NAME "audit.csv"

// The arrays have an entry for each audited image, the most suspect first.
typedef struct [[gnu::designated_init]] {
    const char *output_directory;
    const ImageSet *images;
    const int *image_ids;
    const int *labels;
    const int *suggested_labels;
    const double *scores;
    int image_count;
    int page_image_count;
    ClassList classes;
    Suggestions suggestions;
    PageCommand command;
} AuditExportRequest;

// Fails if the directory holds a round, or a file that alba did not write or that was edited. Call
// it before any work.
[[nodiscard]] bool audit_export_check_directory(const char *output_directory, Error *error);
[[nodiscard]] bool audit_export_write_files(const AuditExportRequest *request, Error *error);
