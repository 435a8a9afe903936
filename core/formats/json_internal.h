// Shared by the implementation files of json.h, which are the only users of cJSON.
#pragma once

#include <cJSON.h>

#include "core/formats/json.h"

// cJSON returns nullptr when memory runs out.
static inline void *json_check_allocation(void *result) {
    if (!result) {
        memory_report_exhaustion(0);
    }
    return result;
}
