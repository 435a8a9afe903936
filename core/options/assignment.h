// Overriding one value of a configuration with the text "key.path=value".
#pragma once

#include "core/formats/json.h"

// Stores a copy of `value`, or removes the key if that is nullptr. A path component is an object's
// key, or the index or the label of an array's item; missing objects are created. An array of one
// object stands for that object, and a string in the middle of the path for {"name": string}.
[[nodiscard]] bool options_assign_value(Json *root, const char *path, const Json *value,
                                        Error *error);
// The same for "path=value". The value is JSON if it parses as such, and a string otherwise.
[[nodiscard]] bool options_apply_assignment(Json *root, const char *assignment, Error *error);
