// alba's own parsers, for libFuzzer and for the seeded test. Each has valid inputs in seeds/NAME.
#pragma once

#include "core/os/file.h"

typedef struct {
    const char *name;
    // Returns whether the input is valid. Whatever a parser accepts is then read in full, so that
    // the sanitizers detect a size that the input does not have.
    bool (*parse)(ByteView file, Error *error);
} FuzzedParser;

// Ends with {}.
extern const FuzzedParser FUZZED_PARSERS[];
