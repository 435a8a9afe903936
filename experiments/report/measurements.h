// The tables of measured values. Each lies in `allocations`.
#pragma once

#include "experiments/report/layout.h"

// Mean ± standard error by strategy and budget, with the published figures beside them. As in the
// MiSAL paper, the best entry of a column is bold, and so is each within its standard error.
Table *create_metric_table(AllocationList *allocations, const DatasetResults *dataset,
                           Metric metric, const PublishedResults *published);
// The SCBS paper's Table 2: the largest and the smallest class and the ACE of each seed, and the
// AAB.
Table *create_balance_table(AllocationList *allocations, const DatasetResults *dataset,
                            int budget_index);
// How often each MiSAL strategy chose each regime; nullptr if no strategy chose any.
Table *create_regime_table(AllocationList *allocations, const DatasetResults *dataset);
