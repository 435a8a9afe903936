// Compares the variants of one data set: the points of a grid, or merged runs with other options.
#pragma once

#include "experiments/report/document.h"
#include "experiments/report/results.h"

// Adds a section for each data set that has several variants, with a table of all of them, their
// paired differences, and plots along each option. The table also goes to `plain_text`.
void ablation_add_sections(Document *document, const Results *results, StringBuffer *plain_text);
// Whether such a section includes `dataset`.
bool ablation_includes_dataset(const Results *results, const DatasetResults *dataset);
