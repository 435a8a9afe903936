// Normal forms of the strings in label files. Each result is allocated in `allocations`.
#pragma once

#include "core/base/memory.h"

// Removes leading and trailing whitespace, including non-breaking spaces.
char *normalize_trim(const char *text, AllocationList *allocations);
// NFKC without case or repeated spaces; nullptr if `text` is not UTF-8.
char *normalize_fold_case(const char *text, AllocationList *allocations);
// NFC, because macOS stores file names decomposed. Invalid UTF-8 is copied unchanged.
char *normalize_compose(const char *text, AllocationList *allocations);
