// Whether one class name is probably a misspelling of another.
#pragma once

#include <stdint.h>

#include "core/base/hash.h"
#include "core/base/memory.h"

typedef struct {
    const int32_t *characters; // code points, without accents and separators
    const bool *starts_word;   // for each character
    int length;
    int label_count;
    bool is_known_word;
} TypoCandidate;

// `folded_name` is valid UTF-8 without case.
TypoCandidate typo_create_candidate(const char *folded_name, int label_count,
                                    AllocationList *allocations);
// Symmetric. Names that differ in a number, a one-letter suffix or a negating prefix never are.
bool typo_is_likely(const TypoCandidate *first, const TypoCandidate *second);

constexpr int TYPO_MAX_KEY_COUNT = 68;
// Writes the name's blocking keys, and returns their number. Two names for which typo_is_likely
// holds have a key in common, so no other pairs need to be compared.
int typo_compute_keys(const TypoCandidate *name, Hash keys[static TYPO_MAX_KEY_COUNT]);
