// The symbols that a variant's source files export to its Kernels table; kernels.h describes them.
#pragma once

#include "nn/kernels/kernels.h"
#include "nn/kernels/vector.h"

// gemm.c
void VARIANT_SYMBOL(compute_gemm)(const GemmArgs *gemm_args);
double VARIANT_SYMBOL(run_peak_loop)(int iteration_count);

// conversions.c
void VARIANT_SYMBOL(interleave_rows)(void *matrix, int row_count, int width,
                                     ptrdiff_t row_stride_bytes, const TileScale *row_scales);
void VARIANT_SYMBOL(convert_to_operands)(const float *values, size_t count, float unit,
                                         void *operands);
float VARIANT_SYMBOL(find_max_magnitude)(const float *values, size_t count);
void VARIANT_SYMBOL(compute_column_norms)(const float *filter_block, int row_count, float *norms);
void VARIANT_SYMBOL(convert_to_elements)(const float *values, size_t count, void *elements);

// transforms.c
extern const WinogradTransforms VARIANT_SYMBOL(TRANSFORMS)[CONV_ALGORITHM_COUNT];

// filter_transpose.c
void VARIANT_SYMBOL(transpose_filter)(const float *filters, int input_channel_count,
                                      int output_channel_count, int kernel_area,
                                      int first_input_channel, float *filter_block);
