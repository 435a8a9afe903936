#include "nn/ops/conv/winograd_gemm.h"

#include <math.h>

#include "nn/ops/conv/filter_units.h"

FilterOperand winograd_get_filter_operand(const WinogradPlan *plan, const float *filters,
                                          bool is_transposed) {
    const ConvTiling *tiling = &plan->tiling;
    return (FilterOperand){
        .filters = filters,
        .is_transposed = is_transposed,
        .depth = is_transposed ? tiling->output_channel_count : tiling->input_channel_count,
        .column_count = is_transposed ? tiling->input_channel_count : tiling->output_channel_count,
    };
}

size_t winograd_get_filter_panel_bytes(const WinogradPlan *plan) {
    return (size_t)plan->panel_width * plan->tiling.output_channel_count * plan->kernel_area *
           sizeof(float);
}

FilterPanel winograd_get_filter_panel(const WinogradPlan *plan, FilterOperand operand,
                                      int first_column, float *scratch, float *column_units) {
    int row_count = operand.depth * plan->kernel_area;
    const float *blocks =
        operand.is_transposed ? scratch : operand.filters + (size_t)first_column * row_count;
    for (size_t j = 0; j < (size_t)plan->panel_width; j += FILTER_BLOCK_SIZE) {
        if (operand.is_transposed) {
            plan->kernels->transpose_filter(operand.filters, plan->tiling.input_channel_count,
                                            plan->tiling.output_channel_count, plan->kernel_area,
                                            first_column + (int)j, scratch + j * row_count);
        }
        compute_filter_units(plan->kernels, blocks + j * row_count, row_count, plan->filter_gain,
                             column_units + j);
    }
    return (FilterPanel){
        .filter_blocks = blocks, .column_units = column_units, .depth = operand.depth};
}

void winograd_pack_filter_panel(const WinogradPlan *plan, FilterPanel panel, int point_row,
                                void *packed, ptrdiff_t point_stride) {
    for (size_t j = 0; j < (size_t)plan->panel_width; j += FILTER_BLOCK_SIZE) {
        plan->transforms->transform_filter(
            panel.filter_blocks + j * panel.depth * plan->kernel_area, panel.depth,
            panel.column_units + j, point_row, (uint32_t *)packed + j, point_stride / WORD_BYTES);
    }
}

void winograd_pack_filters(const Workspace *workspace, const WinogradPlan *plan,
                           FilterOperand operand, void *packed) {
    ptrdiff_t point_stride = plan->packed_point_stride;
    float *column_units = (float *)((char *)packed + plan->point_count * point_stride);
    int panel_count = operand.column_count / plan->panel_width;
    EACH_WORKER (workspace, worker) {
        float *scratch = (float *)workspace_get_thread_scratch(workspace, worker);
        Range panels = workspace_get_partition(workspace, panel_count, worker);
        for (int panel_index = panels.first; panel_index < panels.end; panel_index++) {
            int column = panel_index * plan->panel_width;
            FilterPanel panel =
                winograd_get_filter_panel(plan, operand, column, scratch, column_units + column);
            char *destination =
                (char *)packed + (size_t)column * operand.depth * plan->kernels->element_bytes;
            for (int point_row = 0; point_row < plan->transform_size; point_row++) {
                winograd_pack_filter_panel(
                    plan, panel, point_row,
                    destination + point_stride * point_row * plan->transform_size, point_stride);
            }
        }
    }
}

PackedFilters winograd_view_packed_filters(const WinogradPlan *plan, const void *packed) {
    const char *points = packed;
    return (PackedFilters){
        .points = points,
        .column_units = (const float *)(points + plan->point_count * plan->packed_point_stride),
    };
}

void winograd_pack_forward_filters(const Workspace *workspace, const ConvPlan *base_plan,
                                   const float *filters, void *packed) {
    const WinogradPlan *plan = winograd_plan_from_base(base_plan);
    winograd_pack_filters(workspace, plan, winograd_get_filter_operand(plan, filters, false),
                          packed);
}

size_t winograd_get_filter_offset(const WinogradPlan *plan, int input_channel,
                                  int first_output_channel) {
    return ((size_t)first_output_channel * plan->tiling.input_channel_count +
            (size_t)input_channel * FILTER_BLOCK_SIZE) *
           plan->kernel_area;
}

void winograd_multiply_tiles(const WinogradPlan *plan, const TileGemmArgs *args) {
    int k = args->depth / plan->elements_per_word;
    plan->kernels->compute_gemm(&(GemmArgs){
        .m = args->tile_count,
        .n = args->column_count,
        .k = k,
        .a = args->tiles,
        .a_row_stride = args->tile_stride / WORD_BYTES,
        .a_k_stride = 1,
        .b = args->packed_filters,
        .b_k_stride = plan->panel_width,
        .b_panel_stride = (ptrdiff_t)k * plan->panel_width,
        .c = args->result,
        .c_row_stride = args->result_stride / WORD_BYTES,
        .row_scales = args->tile_scales,
        .row_scale_stride = 1,
        .column_units = args->column_units,
    });
}

TileScale winograd_align_tile_scales(const WinogradPlan *plan, const WinogradBuffer *inputs,
                                     const WinogradBuffer *output_gradients, int tile_count) {
    if (plan->kernels->precision != PRECISION_INT16) {
        return (TileScale){};
    }
    TileScale *left = inputs->scales;
    TileScale *right = output_gradients->scales;
    double max_sum = 0;
    double max_unit = 0;
    for (int tile = 0; tile < tile_count; tile++) {
        max_sum += (double)left[tile].max_magnitude * right[tile].max_magnitude;
        max_unit = fmax(max_unit, (double)left[tile].unit * right[tile].unit);
    }
    // The factor keeps each fraction below 1, which is not representable.
    double unit = fmax(max_sum / MAX_INT16_SUM, 1.001 * max_unit);
    for (int tile = 0; tile < tile_count; tile++) {
        double fraction = sqrt((double)left[tile].unit * right[tile].unit / unit);
        // fmax also discards a NaN. The loss shows that, because the forward pass propagates it.
        left[tile].fraction = (int16_t)lrint(fmax(fraction * (1 << 15), 1));
        right[tile].fraction = left[tile].fraction;
    }
    return (TileScale){.unit = (float)unit};
}

void winograd_interleave_tiles(const WinogradPlan *plan, const WinogradBuffer *inputs,
                               const WinogradBuffer *output_gradients, int point, int tile_count) {
    plan->kernels->interleave_rows(winograd_buffer_get_point(inputs, point), tile_count,
                                   plan->tiling.input_channel_count, inputs->tile_stride,
                                   inputs->scales);
    plan->kernels->interleave_rows(winograd_buffer_get_point(output_gradients, point), tile_count,
                                   plan->tiling.output_channel_count, output_gradients->tile_stride,
                                   output_gradients->scales);
}

void winograd_multiply_filter_gradient(const WinogradPlan *plan,
                                       const FilterGradientGemmArgs *args) {
    const char *inputs = winograd_buffer_get_point(args->inputs, args->point);
    const char *gradients = winograd_buffer_get_point(args->output_gradients, args->point);
    plan->kernels->compute_gemm(&(GemmArgs){
        .m = args->input_channels.end - args->input_channels.first,
        .n = args->output_channels.end - args->output_channels.first,
        .k = CEIL_DIV(args->tile_count, plan->elements_per_word),
        .a = inputs + (ptrdiff_t)WORD_BYTES * args->input_channels.first,
        .a_row_stride = 1,
        .a_k_stride = args->inputs->tile_stride * plan->elements_per_word / WORD_BYTES,
        .b = gradients + (ptrdiff_t)WORD_BYTES * args->output_channels.first,
        .b_k_stride = args->output_gradients->tile_stride * plan->elements_per_word / WORD_BYTES,
        .b_panel_stride = plan->panel_width,
        .c = args->result,
        .c_row_stride = args->result_stride / WORD_BYTES,
        .accumulate = args->accumulate,
        .row_scales = &args->product_scale,
    });
}
