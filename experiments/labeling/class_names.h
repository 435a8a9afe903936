// From the spellings in label files to classes.
#pragma once

#include "core/base/error.h"
#include "core/base/memory.h"
#include "experiments/labeling/class_list.h"

// Values of `class_index` that are not classes.
constexpr int CLASS_MISSING = -1; // a missing-value marker, such as NA
constexpr int CLASS_SKIPPED = -2; // "?"

// One labeled record whose image exists.
typedef struct {
    const char *spelling; // valid UTF-8
    const char *location;
    int image_id;
    const char *image_path; // relative to the image directory
    int file_index;         // of the label file
    int class_index;        // the output
} LabelUse;

// Sets each `class_index`. `classes`, allocated in `allocations`, are those of `class_list`
// ("cat,dog") in its order or, if it is nullptr, those in `uses`, sorted. Without `class_list`,
// spellings that could be one class or two are rejected.
[[nodiscard]] bool class_names_assign(LabelUse *uses, int use_count, const char *class_list,
                                      AllocationList *allocations, ClassList *classes,
                                      Error *error);
