// The kernel tables to test: all that this CPU can run, and a portable build with AVX-512's vector
// width. Each list ends with nullptr.
#pragma once

#include "nn/kernels/kernels.h"
#include "nn/kernels/rows.h"
#include "tests/support/support.h"

const Kernels **list_kernel_tables(void);
const RowKernels **list_row_kernel_tables(void);
