// The scales of a convolution's filters as int16 operands.
#pragma once

#include "nn/kernels/kernels.h"

// Writes a unit for each of the block's FILTER_BLOCK_SIZE columns, if `kernels` has int16 operands.
// The operands' norm may be `gain` times that of the column.
static inline void compute_filter_units(const Kernels *kernels, const float *filter_block,
                                        int row_count, float gain, float *units) {
    if (kernels->precision != PRECISION_INT16) {
        return;
    }
    kernels->compute_column_norms(filter_block, row_count, units);
    for (int j = 0; j < FILTER_BLOCK_SIZE; j++) {
        units[j] = units[j] * (gain / MAX_INT16_COLUMN_NORM) + MIN_OPERAND_UNIT;
    }
}
