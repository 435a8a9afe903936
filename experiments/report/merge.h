// Names the differences between the sources of several runs.
#pragma once

#include "experiments/report/sources.h"

// Replaces the `values` of each source by the options in which it differs from another source, and
// extends the label of a strategy by the options in which it differs from another of that label.
// If equal options still have conflicting results, every source also gets the value "run".
void merge_name_differences(ResultSources *sources);
