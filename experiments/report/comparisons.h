// The tables that compare strategies. Each lies in `allocations`, and is nullptr if it would be
// empty or meaningless.
#pragma once

#include "experiments/report/layout.h"

// The accuracy less that of the strategy's baseline, paired by seed. NaN for a baseline, and
// without one.
MeanEstimate estimate_baseline_gain(const DatasetResults *dataset, int strategy_index,
                                    Setting setting);

// The t-tests of those gains at the settings of a table, with Holm's correction over all of them.
typedef struct {
    SettingList columns;
    double *corrected_p_values; // [strategy][column]
} GainTests;

GainTests compute_gain_tests(AllocationList *allocations, const DatasetResults *dataset);
// NaN if `setting` is no column.
double gain_tests_find_corrected_p_value(const GainTests *tests, int strategy_index,
                                         Setting setting);

// This table and the next have a row for each strategy that is not its own baseline.
Table *create_gain_table(AllocationList *allocations, const DatasetResults *dataset);
// The number of seeds that would detect each gain.
Table *create_seed_count_table(AllocationList *allocations, const DatasetResults *dataset);
// The area under the learning curve, and the mean rank.
Table *create_ranking_table(AllocationList *allocations, const DatasetResults *dataset);
// For each pair of strategies, the number of settings in which the first is significantly better.
Table *create_win_table(AllocationList *allocations, const DatasetResults *dataset);
