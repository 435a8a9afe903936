// Detects a collapsed training: one whose network gives all images the same output.
#pragma once

#include "nn/math/matrix.h"

// Whether all rows have nearly the same direction.
bool collapse_is_detected(Matrix rows);
