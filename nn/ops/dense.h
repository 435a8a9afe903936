// A fully connected layer for inference, whose weights are packed once. It runs on the calling
// thread.
#pragma once

#include "nn/kernels/kernels.h"
#include "nn/math/onednn_layer.h"
#include "nn/math/quantized_matrix.h"

typedef enum {
    DENSE_F32,
    DENSE_INT16, // twice as fast on x86, and far more accurate than bf16
    DENSE_INT8,  // twice as fast again with VNNI; input_count must be a multiple of 64
    DENSE_ONEDNN_F32,
    DENSE_ONEDNN_BF16,
} DenseArithmetic;

// The most rows of one call.
constexpr int DENSE_MAX_ROW_COUNT = 66;

typedef struct {
    int input_count;
    int output_count; // a multiple of MAX_PANEL_WIDTH
    DenseArithmetic arithmetic;
    const Kernels *kernels;
    // In floating point.
    void *packed_weights;
    float *bias;
    OnednnLayer *onednn_layer;
    // In fixed point.
    QuantizedMatrix quantized_weights; // its offsets are the bias
    int32_t *zero_point_terms;         // for QuantizedGemmArgs
} Dense;

// `weight` is output_count x input_count. Copies `weight` and `bias`.
Dense dense_init(const float *weight, const float *bias, int input_count, int output_count,
                 DenseArithmetic arithmetic);
void dense_deinit(Dense *layer);

// One thread's scratch memory, which grows to fit the layers. It starts as {}.
typedef struct {
    char *data;
    size_t size_bytes;
} DenseScratch;

// `input` is row_count x input_count, and `output` is row_count x output_count. The caller frees
// `scratch->data`.
void dense_forward(const Dense *layer, const float *input, int row_count, float *output,
                   DenseScratch *scratch);

// Packs a row_count x column_count matrix as a GEMM's B operand: [panel][row][column in the panel].
// Entry (i, j) is values[i * row_stride + j * column_stride]. The last panel is padded with zeros.
void pack_panels(const float *values, ptrdiff_t row_stride, ptrdiff_t column_stride, int row_count,
                 int column_count, int panel_width, float *panels);
