// Runs an operation of the public interface within an AlbaContext.
#pragma once

#include "api/result.h"

// Fills `result`, which starts as {}, from the public request struct.
typedef bool (*ApiOperation)(const void *request, AlbaResult *result, Error *error);

typedef struct [[gnu::designated_init]] {
    ApiOperation operation;
    const void *request;
    bool is_small; // the default is then one thread, so that no OpenMP team has to wake up
} ApiCall;

// Enters the context, catches exceptions, and records the error in `context`.
AlbaStatus api_execute_call(AlbaContext *context, ApiCall call, AlbaResult **result);
