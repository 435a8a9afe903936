// The GEMMs of a Winograd convolution at one point, and the packing of the filters for them:
//
//     forward          M  = V U      (tiles x input channels) (input x output channels)
//     input gradient   dV = dM Uᵀ    (tiles x output channels) (output x input channels)
//     filter gradient  dU = Vᵀ dM    (input channels x tiles) (tiles x output channels)
#pragma once

#include "nn/ops/conv/winograd_plan.h"

// The master filters, as the source of a GEMM's B operand: U, or Uᵀ if `is_transposed`.
typedef struct {
    const float *filters;
    bool is_transposed;
    int depth; // the row count of B, which is the GEMM's k in elements
    int column_count;
    const void *packed; // from winograd_pack_filters; or nullptr
} FilterOperand;

FilterOperand winograd_get_filter_operand(const WinogradPlan *plan, const float *filters,
                                          bool is_transposed);

// The size of winograd_get_filter_panel's `scratch`.
size_t winograd_get_filter_panel_bytes(const WinogradPlan *plan);

typedef struct {
    const float *filter_blocks;
    const float *column_units; // of int16 operands
    int depth;
} FilterPanel;

// Returns panel_width columns, whose units it writes to `column_units`. A transposed panel is built
// in `scratch`.
FilterPanel winograd_get_filter_panel(const WinogradPlan *plan, FilterOperand operand,
                                      int first_column, float *scratch, float *column_units);
// Transforms `panel` to the transform_size points of row `point_row`. `point_stride` counts bytes.
void winograd_pack_filter_panel(const WinogradPlan *plan, FilterPanel panel, int point_row,
                                void *packed, ptrdiff_t point_stride);

// All of U or Uᵀ, as [point][panel][k][column], and then the columns' units.
typedef struct {
    const char *points; // plan->packed_point_stride apart
    const float *column_units;
} PackedFilters;

// Writes plan->base.packed_filter_bytes. A transposed operand uses the workers' scratch memory.
void winograd_pack_filters(const Workspace *workspace, const WinogradPlan *plan,
                           FilterOperand operand, void *packed);
PackedFilters winograd_view_packed_filters(const WinogradPlan *plan, const void *packed);
// ConvBackend.pack_filters.
void winograd_pack_forward_filters(const Workspace *workspace, const ConvPlan *plan,
                                   const float *filters, void *packed);

// The offset in the master layout of the block row for one input channel and FILTER_BLOCK_SIZE
// output channels. `first_output_channel` is a multiple of FILTER_BLOCK_SIZE.
size_t winograd_get_filter_offset(const WinogradPlan *plan, int input_channel,
                                  int first_output_channel);

// M = V U, or dV = dM Uᵀ. Strides count bytes.
typedef struct [[gnu::designated_init]] {
    const void *tiles;
    ptrdiff_t tile_stride;
    int tile_count;
    const TileScale *tile_scales;
    const void *packed_filters;
    const float *column_units;
    int depth;
    int column_count;
    void *result;
    ptrdiff_t result_stride;
} TileGemmArgs;

void winograd_multiply_tiles(const WinogradPlan *plan, const TileGemmArgs *args);

// A submatrix of dU (+)= Vᵀ dM. The rows of both buffers must have been interleaved.
typedef struct [[gnu::designated_init]] {
    const WinogradBuffer *inputs;
    const WinogradBuffer *output_gradients;
    int point;
    int tile_count;
    TileScale product_scale; // from winograd_align_tile_scales
    Range input_channels;
    Range output_channels;
    void *result;
    ptrdiff_t result_stride; // in bytes
    bool accumulate;
} FilterGradientGemmArgs;

// int16 tiles have different units, and the filter gradient sums over them. This sets their
// fractions so that all products have one unit, which it returns, and that no sum overflows.
TileScale winograd_align_tile_scales(const WinogradPlan *plan, const WinogradBuffer *inputs,
                                     const WinogradBuffer *output_gradients, int tile_count);
// Prepares both operands of the filter gradient's GEMM at `point`, in place.
void winograd_interleave_tiles(const WinogradPlan *plan, const WinogradBuffer *inputs,
                               const WinogradBuffer *output_gradients, int point, int tile_count);
void winograd_multiply_filter_gradient(const WinogradPlan *plan,
                                       const FilterGradientGemmArgs *args);
