// The choice of algorithm, the tiling and the buffer strides that the Winograd back ends share.
#pragma once

#include "nn/ops/conv/conv_backend.h"

typedef struct {
    ConvPlan base;
    const Kernels *kernels;
    const WinogradTransforms *transforms;
    ConvTiling tiling;
    int tiles_per_image;
    int transform_size;
    int point_count; // transform_size²: the number of GEMMs in a pass
    int kernel_area;
    float filter_gain; // bounds the norm of a transformed filter, relative to the filter's
    int elements_per_word;
    int panel_width;
    ptrdiff_t packed_point_stride; // of all filters, packed at once
    int block_tile_count;          // the largest number of tiles that are transformed at a time
} WinogradPlan;

// Sets every member, but block_tile_count only from `overrides`, which may be nullptr.
WinogradPlan winograd_plan_init(const Workspace *workspace, const ConvSpec *spec,
                                const ConvPlanOverrides *overrides);
// ConvBackend.destroy_plan for a WinogradPlan on the heap.
void winograd_plan_destroy(ConvPlan *plan);

static inline const WinogradPlan *winograd_plan_from_base(const ConvPlan *plan) {
    return (const WinogradPlan *)plan;
}

// Byte strides that keep the rows and the points of a WinogradBuffer in different cache sets.
ptrdiff_t winograd_compute_tile_stride(int channel_count, int value_bytes);
ptrdiff_t winograd_compute_point_stride(size_t matrix_bytes);
// The point stride for one block of tiles.
ptrdiff_t winograd_compute_block_point_stride(const WinogradPlan *plan, ptrdiff_t tile_stride);

// The first row of the matrix at `point`.
static inline char *winograd_buffer_get_point(const WinogradBuffer *buffer, int point) {
    return buffer->data + point * buffer->point_stride;
}
