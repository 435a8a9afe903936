// The plots and the gallery of a report.
#pragma once

#include "experiments/report/document.h"
#include "experiments/report/layout.h"
#include "experiments/report/run_statistics.h"

// The accuracy against the number of labels.
void figure_add_learning_curves(Document *document, const DatasetResults *dataset);
// The AB against the number of labels.
void figure_add_balance_curves(Document *document, const DatasetResults *dataset);
// MiSAL's Figure 4, if a strategy is mixed with random selection at several coefficients r: the
// gain against the budget in one plot, with a color for each strategy that is darker for a larger
// r.
void figure_add_mixture_curves(Document *document, const DatasetResults *dataset);
// The gain over the baseline, if there is one; in a removal study, MiSAL's Figure 5.
void figure_add_gain_curves(Document *document, const DatasetResults *dataset);
// With several embeddings. In a removal study, MiSAL's Figure 8: the removal curves of each one.
// Otherwise its Figure 9: each strategy's gain over the same strategy on `pixels`, if that is one.
void figure_add_embedding_curves(Document *document, const DatasetResults *dataset);
// The number of labels of each class, for the first seed. Adds nothing for more than 14 classes.
void figure_add_class_counts(Document *document, const DatasetResults *dataset, Setting setting);
// The first seed's thumbnails.
void figure_add_gallery(Document *document, const DatasetResults *dataset, int budget_index);
void figure_add_durations(Document *document, const RunStatistics *statistics);
