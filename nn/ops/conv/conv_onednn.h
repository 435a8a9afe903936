#pragma once

#include "nn/ops/conv/conv_backend.h"

extern const ConvBackend CONV_ONEDNN_BACKEND;
