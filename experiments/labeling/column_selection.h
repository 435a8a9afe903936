// Which columns of a label table hold the image and the label: those that the user names, or else
// those with a usual name, or else the only ones whose values fit.
#pragma once

#include "experiments/labeling/label_table.h"

// Sets all columns but the label's. Each of these functions records in `file` whether it has a
// column that the user named.
[[nodiscard]] bool column_selection_find_image(const LabelTable *table, LabelFile *file,
                                               LabelColumns *columns, Error *error);
// `columns->label` is -1 for one-hot columns, and for an export without annotations.
[[nodiscard]] bool column_selection_find_all(const LabelTable *table, LabelFile *file,
                                             LabelColumns *columns, Error *error);
