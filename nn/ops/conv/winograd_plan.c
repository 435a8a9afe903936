#include "nn/ops/conv/winograd_plan.h"

#include <assert.h>

// Transforming a filter costs about as much as multiplying this many tiles by it.
constexpr int FILTER_TRANSFORM_COST_IN_TILES = 12;

static ConvTiling compute_tiling(const ConvSpec *spec, ConvAlgorithmId algorithm) {
    FeatureMapShape output_shape = conv_spec_get_output_shape(spec);
    int tile_size = CONV_ALGORITHMS[algorithm].output_tile_size;
    return (ConvTiling){
        .algorithm = algorithm,
        .input_height = spec->input_shape.height,
        .input_width = spec->input_shape.width,
        .input_channel_count = spec->input_shape.channel_count,
        .output_height = output_shape.height,
        .output_width = output_shape.width,
        .output_channel_count = output_shape.channel_count,
        .tile_row_count = CEIL_DIV(output_shape.height, tile_size),
        .tile_column_count = CEIL_DIV(output_shape.width, tile_size),
    };
}

// In multiply-accumulates per pair of an input and an output channel.
static double estimate_batch_cost(const ConvSpec *spec, ConvAlgorithmId algorithm) {
    ConvTiling tiling = compute_tiling(spec, algorithm);
    int transform_size = CONV_ALGORITHMS[algorithm].transform_size;
    double tile_count = (double)spec->batch_size * tiling.tile_row_count * tiling.tile_column_count;
    return transform_size * transform_size * (tile_count + FILTER_TRANSFORM_COST_IN_TILES);
}

static ConvAlgorithmId select_algorithm(const Kernels *kernels, const ConvSpec *spec) {
    if (spec->kernel_size == 1) {
        return spec->stride == 2 ? CONV_STRIDED_POINTWISE : CONV_POINTWISE;
    }
    if (spec->stride == 2) {
        return CONV_STRIDED;
    }
    if (spec->input_shape.height <= 2 && spec->input_shape.width <= 2) {
        return CONV_TOEPLITZ;
    }
    ConvAlgorithmId winograd_4 =
        kernels->precision == PRECISION_INT16 ? CONV_WINOGRAD_4_BALANCED : CONV_WINOGRAD_4;
    if (kernels->transforms[winograd_4].transform_input &&
        estimate_batch_cost(spec, winograd_4) < estimate_batch_cost(spec, CONV_WINOGRAD_2)) {
        return winograd_4;
    }
    return CONV_WINOGRAD_2;
}

// The largest squared norm of a row of G.
static float compute_filter_gain(const ConvAlgorithm *algorithm) {
    float gain = 0;
    for (int i = 0; i < algorithm->transform_size; i++) {
        float squared_norm = 0;
        for (int j = 0; j < algorithm->kernel_size; j++) {
            squared_norm += algorithm->filter_transform[i][j] * algorithm->filter_transform[i][j];
        }
        gain = MAX(gain, squared_norm);
    }
    return gain;
}

WinogradPlan winograd_plan_init(const Workspace *workspace, const ConvSpec *spec,
                                const ConvPlanOverrides *overrides) {
    const Kernels *kernels = workspace->kernels;
    ConvAlgorithmId id = overrides ? overrides->algorithm : select_algorithm(kernels, spec);
    const ConvAlgorithm *algorithm = &CONV_ALGORITHMS[id];
    assert(algorithm->kernel_size == spec->kernel_size && algorithm->stride == spec->stride);

    ConvTiling tiling = compute_tiling(spec, id);
    int tiles_per_image = tiling.tile_row_count * tiling.tile_column_count;
    int point_count = algorithm->transform_size * algorithm->transform_size;
    assert(point_count * MAX(tiling.input_channel_count, tiling.output_channel_count) <=
           MAX_TILE_VALUE_COUNT);
    double mac_count = (double)point_count * tiles_per_image * tiling.input_channel_count *
                       tiling.output_channel_count;
    ptrdiff_t packed_point_stride = winograd_compute_point_stride(
        (size_t)tiling.input_channel_count * tiling.output_channel_count * kernels->element_bytes);
    size_t unit_bytes =
        MAX(tiling.input_channel_count, tiling.output_channel_count) * sizeof(float);
    return (WinogradPlan){
        .base = {.algorithm_name = algorithm->name,
                 .mac_count = mac_count,
                 .packed_filter_bytes = point_count * packed_point_stride + unit_bytes},
        .packed_point_stride = packed_point_stride,
        .kernels = kernels,
        .transforms = &kernels->transforms[id],
        .tiling = tiling,
        .tiles_per_image = tiles_per_image,
        .transform_size = algorithm->transform_size,
        .point_count = point_count,
        .kernel_area = algorithm->kernel_size * algorithm->kernel_size,
        .filter_gain = compute_filter_gain(algorithm),
        .elements_per_word = workspace_get_elements_per_word(workspace),
        .panel_width = kernels->panel_width,
        .block_tile_count = overrides ? overrides->block_tile_count : 0,
    };
}

void winograd_plan_destroy(ConvPlan *plan) {
    free(plan);
}

ptrdiff_t winograd_compute_tile_stride(int channel_count, int value_bytes) {
    constexpr ptrdiff_t min_padded_row_bytes = 512;
    ptrdiff_t row_bytes = (ptrdiff_t)channel_count * value_bytes;
    return row_bytes < min_padded_row_bytes ? row_bytes : row_bytes + CACHE_LINE_BYTES;
}

// An odd number of cache lines past a multiple of the L1 cache's way size.
ptrdiff_t winograd_compute_point_stride(size_t matrix_bytes) {
    constexpr size_t cache_way_bytes = 4096;
    constexpr size_t padding_line_count = 5;
    return (ptrdiff_t)(ROUND_UP(matrix_bytes, cache_way_bytes) +
                       padding_line_count * CACHE_LINE_BYTES);
}

ptrdiff_t winograd_compute_block_point_stride(const WinogradPlan *plan, ptrdiff_t tile_stride) {
    size_t row_count = ROUND_UP(plan->block_tile_count, 2); // interleave_rows writes whole pairs
    return winograd_compute_point_stride(row_count * tile_stride);
}
