// Internal to class_names.h: the classes of label files for which the user has listed none.
#pragma once

#include "experiments/labeling/vocabulary.h"

// Adds the classes in sorted order, and sets each spelling's `class_index`. Fails if two spellings
// could be one class or two, or if one could be a class or a missing value.
[[nodiscard]] bool class_inference_assign_classes(Vocabulary *vocabulary, Error *error);
