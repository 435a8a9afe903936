// Ranks a user's training labels by how likely they are to be wrong, and writes the files for
// correcting them.
#pragma once

#include "experiments/labeling/label_file.h"
#include "experiments/labeling/page.h"
#include "experiments/workflows/arguments.h"

typedef struct AuditRequest AuditRequest;

struct [[gnu::designated_init]] AuditRequest {
    const char *image_directory;
    const char *output_directory;
    StringArray label_paths;
    const char *class_list;        // "cat,dog", or nullptr
    LabelColumnNames column_names; // in the files of `label_paths`
    int max_page_image_count;      // at least 1
    StringArray assignments;       // to "embedding" or "precision"
    int seed;
    // Optional. Spells the command that the page shows, in `allocations`.
    PageCommand (*format_next_command)(const AuditRequest *request, bool can_save_model,
                                       AllocationList *allocations);
};

typedef struct {
    const char *path; // relative to the image directory
    const char *label;
    const char *suggested_label;
    double score;
} SuspectLabel;

typedef struct {
    int labeled_count;
    int disputed_count;     // of the labels that differ from their suggestion
    SuspectLabel *suspects; // those of the page, the most suspect first
    int suspect_count;
    PageCommand next_command;
    AllocationList allocations;
} AuditResult;

[[nodiscard]] bool workflow_audit_labels(const AuditRequest *request, AuditResult *result,
                                         Error *error);
void audit_result_deinit(AuditResult *result);
Json *audit_result_to_json(const AuditResult *result);
