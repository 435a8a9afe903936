// The Winograd back end for small filters, which divides the images among the workers.
#pragma once

#include "nn/ops/conv/conv_backend.h"

extern const ConvBackend CONV_BY_IMAGES_BACKEND;
