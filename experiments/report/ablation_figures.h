// The plots of an ablation: the accuracy against the values of one option.
#pragma once

#include "experiments/report/document.h"
#include "experiments/report/results.h"

// Adds a plot for each key of `axes` and for up to four budgets. `combined` has a row for each
// strategy and variant, and the rows of one strategy are adjacent. The strategy `baseline_label`,
// which may be nullptr, is black.
void ablation_add_figures(Document *document, const DatasetResults *combined,
                          const char *baseline_label, const Json *axes);
