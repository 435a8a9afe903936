// Arranges a list of tasks as a table of series, [strategy][budget], with one task for each seed.
#pragma once

#include "experiments/report/results.h"

typedef struct {
    ResultEntry entry;
    Hash row_key; // equal for the entries of one strategy
} RowEntry;

// Sets the counts and the series of the result, which lies in `allocations`. Rows, budgets and
// seeds are in the order of their first entries. A combination without an entry is an unfinished
// task, and of several entries the first finished one is used. `entry_count` is at least 1.
DatasetResults arrange_entries(const RowEntry *entries, int entry_count,
                               AllocationList *allocations);
