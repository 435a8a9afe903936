// Checks and converts the members of public requests, as the flag parser does for the program.
#pragma once

#include <limits.h>

#include "api/alba.h"
#include "experiments/selection/input_arrays.h"
#include "experiments/workflows/arguments.h"

// Fails if `text` is empty. It may be nullptr.
[[nodiscard]] bool api_check_optional_string(const char *name, const char *text, Error *error);
[[nodiscard]] bool api_check_required_string(const char *name, const char *text, Error *error);
// The optional `out` and `data` of a request.
[[nodiscard]] bool api_check_paths(const char *out, const char *data, Error *error);
// Fails unless 0 <= `value` <= `max`.
[[nodiscard]] bool api_check_range(const char *name, int value, int max, Error *error);

// `strings` is nullptr, or ends with nullptr.
StringArray api_convert_strings(const char *const *strings);
// Makes `input` refer to `array`, unless `source` is absent.
[[nodiscard]] bool api_convert_array(const char *name, const AlbaArray *source, Array *array,
                                     NamedArray *input, Error *error);
