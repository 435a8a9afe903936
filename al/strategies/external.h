// The arrays that an external program can request.
#pragma once

#include "al/selection/pool.h"

typedef struct [[gnu::designated_init]] {
    const char *name; // in the "needs" option, and the stem of the .npy file
    StrategyInput input;
} ExternalArray;

constexpr int EXTERNAL_ARRAY_COUNT = 4;
extern const ExternalArray EXTERNAL_ARRAYS[EXTERNAL_ARRAY_COUNT];
