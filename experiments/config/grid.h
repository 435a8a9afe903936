// The "grid" setting, {"key.path": [value, ...], ...}. Its points are the Cartesian product of the
// lists, in which the last key varies fastest.
#pragma once

#include "core/formats/json.h"

constexpr int GRID_MAX_POINT_COUNT = 1000;
constexpr int GRID_MAX_KEY_COUNT = 16;

// Validates the "grid" of `user_config`, and returns it without nesting: {"a": {"b": [1]}} becomes
// {"a.b": [1]}. An absent grid gives an empty object.
[[nodiscard]] Json *grid_resolve(const Json *user_config, Error *error);
// 1 for an empty grid.
int grid_get_point_count(const Json *grid);
// A new object with the value of each key at one point, under the name of its column in
// results.csv.
Json *grid_create_values(const Json *grid, int point_index);
// A copy of `user_config` without its grid, and with the values of one point.
[[nodiscard]] Json *grid_create_point_config(const Json *user_config, const Json *grid,
                                             int point_index, Error *error);
// Whether a key path of `grid` is `key`, or starts with it.
bool grid_sweeps_key(const Json *grid, const char *key);

// A string as it is, an object's "label", "default" for null, and anything else as JSON. The caller
// frees the result.
char *grid_format_value(const Json *value);
// "learner.c=1, embedding=pixels"; "" for nullptr. The caller frees the result.
char *grid_format_values(const Json *values);
// "label (learner.c=1)", or `label` without values. The caller frees the result.
char *grid_format_label(const char *label, const Json *values);
