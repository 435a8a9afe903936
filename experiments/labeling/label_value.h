// The class name in a structured value, such as Label Studio's choices and taxonomies.
#pragma once

#include "core/base/memory.h"
#include "core/formats/json.h"

// Each returns the label, which is empty if nothing was chosen, or nullptr after an error that
// names `location`. A taxonomy path is joined with slashes.
[[nodiscard]] const char *label_value_from_json(const Json *value, const char *location,
                                                AllocationList *allocations, Error *error);
// `cell` is a plain label, or a value serialized as JSON or as a Python list.
[[nodiscard]] const char *label_value_from_cell(const char *cell, const char *location,
                                                AllocationList *allocations, Error *error);
