// The key of a label, which is equal for all spellings of one class, and the keys that are no
// class.
#pragma once

#include "core/base/memory.h"

// Ignores case, repeated spaces, the Unicode form and a zero fraction. Returns nullptr if
// `spelling` is not UTF-8.
const char *label_key_compute(const char *spelling, AllocationList *allocations);

// "?", which excludes an image from selection and training.
bool label_key_is_skip(const char *key);
// The empty label, or a missing-value marker such as NA.
bool label_key_is_missing(const char *key);
// A missing-value marker that is also a plausible class name, such as "none".
bool label_key_is_ambiguous_marker(const char *key);
// Such as "-1", "007" or "1.10".
bool label_key_is_number(const char *key);
