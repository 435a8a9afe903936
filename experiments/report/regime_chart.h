// The plot of MiSAL's regime against the budget.
#pragma once

#include "experiments/report/document.h"
#include "experiments/report/results.h"

// One chart for each strategy that chose a regime: the share of each regime among its decisions.
void figure_add_regimes(Document *document, const DatasetResults *dataset);
