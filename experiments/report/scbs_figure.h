// The SCBS paper's Figure 5.
#pragma once

#include "experiments/report/document.h"
#include "experiments/report/results.h"

// Plots each strategy's accuracy after each round, averaged over all data sets and seeds. The SCBS
// variants are black, and the other strategies gray. Adds nothing unless the results are a study of
// class balance with an SCBS variant, and without variants of a data set.
void scbs_figure_add_section(Document *document, const Results *results);
