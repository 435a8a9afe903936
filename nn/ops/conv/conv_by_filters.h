// The Winograd back end for large filters or small batches, which divides the filters among the
// workers.
#pragma once

#include "nn/ops/conv/conv_backend.h"

extern const ConvBackend CONV_BY_FILTERS_BACKEND;
