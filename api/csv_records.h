// Reads a CSV file that this program wrote, as a JSON array with an object for each row.
#pragma once

#include "core/formats/json.h"

// The header gives the keys. An empty cell is null. A column whose other cells are all numbers, or
// all booleans, has that type; any other holds strings.
[[nodiscard]] Json *csv_read_records(const char *path, Error *error);
