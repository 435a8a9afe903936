// The SIMD kernels behind the operators. Each runs on one thread and allocates nothing.
//
// The sources are compiled once for each instruction set and precision (a variant), and each
// variant fills one Kernels table. Tensors consist of elements, which are f32 or bf16. A GEMM
// multiplies operands of the same size: the elements themselves, or int16 values with scales. A
// word is 32 bits: one f32, or two 16-bit operands that are adjacent along a GEMM's k axis.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/base/cpu.h"
#include "nn/kernels/conv_algorithms.h"

constexpr int WORD_BYTES = 4;

// Master filters are f32, in the order
//     [output channel / FILTER_BLOCK_SIZE][input channel][tap][output channel % FILTER_BLOCK_SIZE]
// so that the forward pass and both gradients access them contiguously.
constexpr int FILTER_BLOCK_SIZE = 16;
// The longest row that interleave_rows accepts.
constexpr int MAX_INTERLEAVED_WIDTH = 2048;
// The most values of a transformed tile: its points times its channels.
constexpr int MAX_TILE_VALUE_COUNT = MAX_TRANSFORM_SIZE * MAX_TRANSFORM_SIZE * 512;
// A multiple of every variant's panel_width. Channel counts must be multiples of it.
constexpr int MAX_PANEL_WIDTH = 64;
constexpr int POOL_WINDOW_SIZE = 3;

// Limits on int16 operands. By the Cauchy-Schwarz inequality, the product of a row of A and a
// column of B then fits in 32 bits, with a margin for rounding.
constexpr int MAX_INT16_MAGNITUDE = 32000;
constexpr int MAX_INT16_ROW_NORM = 64000;
constexpr int MAX_INT16_COLUMN_NORM = 32000;
constexpr int MAX_INT16_SUM = MAX_INT16_ROW_NORM * MAX_INT16_COLUMN_NORM;
// A unit is at least this, so that its reciprocal is finite.
constexpr float MIN_OPERAND_UNIT = 1e-30F;

// Describes the int16 operands of one tile, at all points.
typedef struct {
    float unit;          // the real value of an operand of 1
    float max_magnitude; // an upper bound on the real values
    int16_t fraction;    // of 2^15; interleave_rows multiplies the operands by it
} TileScale;

// C (+)= A B, where A is m x k, B is k x n and C is m x n. `k` and all strides count words.
// B consists of panels of panel_width contiguous columns, and `n` is a multiple of panel_width.
typedef struct [[gnu::designated_init]] {
    int m;
    int n;
    int k;
    const void *a;
    ptrdiff_t a_row_stride;
    ptrdiff_t a_k_stride;
    const void *b;
    ptrdiff_t b_k_stride;
    ptrdiff_t b_panel_stride;
    float *c;
    ptrdiff_t c_row_stride;
    bool accumulate;
    // For int16 operands, c[i][j] is scaled by row_scales[i * row_scale_stride].unit, and by
    // column_units[j] unless that is nullptr.
    const TileScale *row_scales;
    ptrdiff_t row_scale_stride;
    const float *column_units;
} GemmArgs;

// x * scale[channel] + shift[channel]. A nullptr `scale` means the identity.
typedef struct {
    const float *scale;
    const float *shift;
} ChannelAffine;

// An NHWC tensor of elements. It is read as relu(activation(x)) if `activation` has a scale, and
// unchanged otherwise.
typedef struct {
    const void *data;
    ChannelAffine activation;
} ConvInput;

// The gradient of a convolution's output, which is computed while it is loaded:
//     gradient_scale[channel] * gradient + output_scale[channel] * output + offset[channel]
typedef struct {
    const void *gradient; // of the output of the batch norm that follows the convolution
    const void *output;   // of the convolution
    const float *gradient_scale;
    const float *output_scale;
    const float *offset;
} BatchNormGradient;

// A convolution's output tensor and epilogue. In training `batch_norm` has no scale: the output is
// stored unchanged and its moments are accumulated. In inference the batch norm, the residual and
// the ReLU are applied before the store.
typedef struct {
    void *data;
    ChannelAffine batch_norm;
    const void *residual; // optional
    bool apply_relu;
} ConvOutput;

// The division of a convolution into tiles, which are numbered in raster order through the batch.
typedef struct [[gnu::designated_init]] {
    ConvAlgorithmId algorithm;
    int input_height;
    int input_width;
    int input_channel_count;
    int output_height;
    int output_width;
    int output_channel_count;
    int tile_row_count;    // per image
    int tile_column_count; // per image
} ConvTiling;

// One tiles x channels matrix for each point of the transform domain. Strides count bytes.
typedef struct {
    char *data; // the row of tile `first_tile` at point 0
    int first_tile;
    ptrdiff_t point_stride;
    ptrdiff_t tile_stride;
    TileScale *scales; // for operands: one for each tile, starting at `first_tile`
} WinogradBuffer;

// The transforms of one ConvAlgorithm; docs/engine.md gives the algebra. The transforms write
// operands, and the inverse transforms read f32.
typedef struct [[gnu::designated_init]] {
    void (*transform_input)(const ConvTiling *tiling, Range tiles, const ConvInput *input,
                            WinogradBuffer destination);
    // Adds to `moments`, which is [sum, sum of squares][output channel].
    void (*inverse_transform_output)(const ConvTiling *tiling, Range tiles, WinogradBuffer source,
                                     const ConvOutput *output, float *moments);
    void (*transform_output_gradient)(const ConvTiling *tiling, Range tiles,
                                      const BatchNormGradient *output_gradient,
                                      WinogradBuffer destination);
    // Adds the tiles to `input_gradient`. With `zero_first`, each image is zeroed at its first
    // tile.
    void (*inverse_transform_input_gradient)(const ConvTiling *tiling, Range tiles, Range channels,
                                             WinogradBuffer source, void *input_gradient,
                                             bool zero_first);
    // Transforms the first `depth` rows of a filter block to row `point_row` of the transform
    // domain. Word (k, column) of point q in that row is
    //     packed[q * point_stride_words + k * panel_width + column]
    // int16 operands count in the FILTER_BLOCK_SIZE `column_units`.
    void (*transform_filter)(const float *filter_block, int depth, const float *column_units,
                             int point_row, void *packed, ptrdiff_t point_stride_words);
    // Transforms `depth` rows of FILTER_BLOCK_SIZE columns to the same rows of a filter block.
    void (*inverse_transform_filter_gradient)(WinogradBuffer source, int depth, float *filter_block,
                                              bool accumulate);
} WinogradTransforms;

// One output row of a 3x3 max pool with stride 2.
typedef struct [[gnu::designated_init]] {
    const float *rows[POOL_WINDOW_SIZE]; // nullptr for a row outside the image
    int width;                           // of the input
    int channel_count;
    const float *sign; // a channel whose value is negative takes the minimum instead
    void *output;
    void *argmax; // optional: 3 * row + column within the window, stored as an element
} MaxPoolRowArgs;

// A row of the max pool's output whose windows overlap a given input row.
typedef struct {
    const void *gradient;
    const void *argmax;
    int window_row; // of the input row within the windows: 0 to 2
} PooledRow;

// One row of the gradient of a stem's convolution output.
typedef struct [[gnu::designated_init]] {
    BatchNormGradient source; // points at the row; its `gradient` is read only without a pool
    int width;
    int channel_count;
    int pooled_row_count; // 0 without a pool
    PooledRow pooled_rows[2];
} MaxUnpoolRowArgs;

// relu(main.activation(main.data) + residual.activation(residual.data)).
typedef struct [[gnu::designated_init]] {
    ConvInput main;
    ConvInput residual;          // optional
    bool apply_relu_to_residual; // before the addition
} ResidualAddArgs;

// The backward pass of a ReLU, with the sums that the preceding batch norms need.
typedef struct [[gnu::designated_init]] {
    void *gradient;              // masked in place
    ConvInput activation;        // the ReLU's input or output; the mask is where it is positive
    const void *conv_output;     // the input of the main batch norm
    const void *shortcut_output; // optional: the input of the shortcut's batch norm
    int channel_count;
} ReluBackwardArgs;

typedef struct [[gnu::designated_init]] {
    float learning_rate;
    float momentum;
    float weight_decay;
    bool use_nesterov;
} SgdUpdateArgs;

typedef struct [[gnu::designated_init]] {
    const char *name;
    int element_bytes;
    int panel_width;
    Precision precision;

    void (*compute_gemm)(const GemmArgs *args);
    // Makes the row index usable as a GEMM's k axis. With 16-bit operands, rows 2s and 2s + 1
    // become one row of words at the address of row 2s; an odd last row is interleaved with zeros.
    // A no-op in f32. `row_scales` may be nullptr.
    void (*interleave_rows)(void *matrix, int row_count, int width, ptrdiff_t row_stride_bytes,
                            const TileScale *row_scales);
    // Only int16 operands use `unit`. `values` may be `operands`.
    void (*convert_to_operands)(const float *values, size_t count, float unit, void *operands);
    // NaN if any value is.
    float (*find_max_magnitude)(const float *values, size_t count);
    // The Euclidean norm of each of the FILTER_BLOCK_SIZE columns.
    void (*compute_column_norms)(const float *filter_block, int row_count, float *norms);
    void (*convert_to_elements)(const float *values, size_t count, void *elements);
    // Runs the arithmetic of compute_gemm without memory accesses, and returns the FLOP count.
    double (*run_peak_loop)(int iteration_count);

    // Indexed by ConvAlgorithmId. An algorithm that the variant lacks has nullptr functions.
    const WinogradTransforms *transforms;
    // Gathers the filters of FILTER_BLOCK_SIZE input channels into a filter block whose rows are
    // the output channels.
    void (*transpose_filter)(const float *filters, int input_channel_count,
                             int output_channel_count, int kernel_area, int first_input_channel,
                             float *filter_block);

    // Stores f32 pixels through the epilogue of `output`, and adds to `moments`.
    void (*store_output_pixels)(const float *values, size_t first_pixel, int pixel_count,
                                int channel_count, const ConvOutput *output, float *moments);
    void (*max_pool_row)(const MaxPoolRowArgs *args);
    void (*max_unpool_row)(const MaxUnpoolRowArgs *args, float *gradient_row);
    void (*add_residual_relu)(const ResidualAddArgs *args, Range pixels, int channel_count,
                              void *output);
    // Adds to `sums`, which is [g, g * conv_output, g * shortcut_output][channel] for the masked
    // gradient g.
    void (*compute_relu_backward)(const ReluBackwardArgs *args, Range pixels, float *sums);
    // Global average pooling of one image, and its backward pass.
    void (*average_pixels)(const void *image, int pixel_count, int channel_count, float *means);
    void (*broadcast_gradient)(const float *mean_gradients, int pixel_count, int channel_count,
                               void *image_gradient);
    void (*apply_sgd_update)(const SgdUpdateArgs *args, float *weights, float *velocity,
                             const float *gradient, size_t count);
} Kernels;

// bf16 is emulated if `isa` has no bf16 instructions.
const Kernels *kernels_get_for_isa(Isa isa, Precision precision);
