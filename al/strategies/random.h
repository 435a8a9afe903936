// Uniform random selection, for strategies that compare against it.
#pragma once

#include "al/selection/strategy.h"

extern const Strategy RANDOM_STRATEGY;
