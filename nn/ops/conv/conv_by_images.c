// The filters are transformed once, into the shared scratch memory. Each worker then takes its own
// images through all stages, one block of tiles at a time, so that the block stays in its cache.
#include "nn/ops/conv/conv_by_images.h"

#include "nn/ops/conv/bump_allocator.h"
#include "nn/ops/conv/winograd_gemm.h"

constexpr int BLOCK_TILE_COUNT = 48;
// Its tiles are single pixels, so more of them fit in the cache.
constexpr int POINTWISE_BLOCK_TILE_COUNT = 120;
// 3.5 MiB. Each worker keeps an f32 gradient of all transformed filters in its cache.
constexpr int MAX_TRANSFORMED_FILTER_BYTES = 7 << 19;
// The input channels of one task of reduce_filter_gradients.
constexpr int REDUCTION_ROW_COUNT = 8;

// One worker's buffers.
typedef struct {
    WinogradBuffer inputs;           // V
    WinogradBuffer results;          // M or dV. Point p overwrites point p - 1 of `inputs`.
    WinogradBuffer output_gradients; // dM
    WinogradBuffer filter_gradients; // dU, as [panel][input channel][column] at each point
    size_t total_bytes;
} WorkerBuffers;

// The caller sets results.tile_stride, which depends on the pass.
static WorkerBuffers lay_out_buffers(const WinogradPlan *plan, char *base) {
    int input_channel_count = plan->tiling.input_channel_count;
    int output_channel_count = plan->tiling.output_channel_count;
    int element_bytes = plan->kernels->element_bytes;
    WorkerBuffers buffers = {};

    ptrdiff_t max_result_stride =
        winograd_compute_tile_stride(MAX(input_channel_count, output_channel_count), sizeof(float));
    buffers.results.point_stride = winograd_compute_block_point_stride(plan, max_result_stride);
    buffers.inputs.tile_stride = winograd_compute_tile_stride(input_channel_count, element_bytes);
    buffers.inputs.point_stride = buffers.results.point_stride;
    buffers.output_gradients.tile_stride =
        winograd_compute_tile_stride(output_channel_count, element_bytes);
    buffers.output_gradients.point_stride =
        winograd_compute_block_point_stride(plan, buffers.output_gradients.tile_stride);
    buffers.filter_gradients.tile_stride = plan->panel_width * (ptrdiff_t)sizeof(float);
    buffers.filter_gradients.point_stride =
        winograd_compute_point_stride(sizeof(float) * input_channel_count * output_channel_count);

    BumpAllocator allocator = {.base = base};
    buffers.results.data = bump_allocate(&allocator, buffers.results.point_stride);
    buffers.inputs.data =
        bump_allocate(&allocator, plan->point_count * buffers.inputs.point_stride);
    buffers.output_gradients.data =
        bump_allocate(&allocator, plan->point_count * buffers.output_gradients.point_stride);
    buffers.filter_gradients.data =
        bump_allocate(&allocator, plan->point_count * buffers.filter_gradients.point_stride);
    buffers.inputs.scales = bump_allocate(&allocator, plan->block_tile_count * sizeof(TileScale));
    buffers.output_gradients.scales =
        bump_allocate(&allocator, plan->block_tile_count * sizeof(TileScale));
    // pack_filters uses the same memory first.
    buffers.total_bytes = MAX(allocator.used_bytes, winograd_get_filter_panel_bytes(plan));
    return buffers;
}

static bool is_preferred(const Workspace *workspace, const ConvSpec *spec) {
    WinogradPlan plan = winograd_plan_init(workspace, spec, nullptr);
    int worker_count = workspace->worker_count;
    size_t transformed_filter_bytes = sizeof(float) * plan.point_count *
                                      plan.tiling.input_channel_count *
                                      plan.tiling.output_channel_count;
    bool filters_fit_in_cache = transformed_filter_bytes <= MAX_TRANSFORMED_FILTER_BYTES;
    // Dividing whole images must keep the workers at least 80% utilized.
    bool is_balanced = 5 * spec->batch_size >= 4 * ROUND_UP(spec->batch_size, worker_count);
    bool has_block_per_worker =
        spec->batch_size * plan.tiles_per_image >= worker_count * BLOCK_TILE_COUNT;
    return filters_fit_in_cache && is_balanced && has_block_per_worker;
}

static ConvPlan *create_plan(Workspace *workspace, const ConvSpec *spec,
                             const ConvPlanOverrides *overrides) {
    WinogradPlan *plan = NEW(WinogradPlan, 1);
    *plan = winograd_plan_init(workspace, spec, overrides);
    if (!overrides) {
        plan->block_tile_count = plan->tiling.algorithm == CONV_POINTWISE
                                     ? POINTWISE_BLOCK_TILE_COUNT
                                     : BLOCK_TILE_COUNT;
    }
    workspace_reserve(workspace, plan->base.packed_filter_bytes,
                      lay_out_buffers(plan, nullptr).total_bytes);
    return &plan->base;
}

// Packs the filters into the shared scratch memory, unless they are packed already.
static FilterOperand pack_filters(const Workspace *workspace, const WinogradPlan *plan,
                                  ConvFilters filters, bool is_transposed) {
    FilterOperand operand = winograd_get_filter_operand(plan, filters.values, is_transposed);
    operand.packed = filters.packed;
    if (!operand.packed) {
        winograd_pack_filters(workspace, plan, operand, workspace->shared_scratch);
        operand.packed = workspace->shared_scratch;
    }
    return operand;
}

static void multiply_point(const WinogradPlan *plan, FilterOperand operand,
                           const WinogradBuffer *tiles, int tile_count, int point,
                           const WinogradBuffer *results) {
    PackedFilters filters = winograd_view_packed_filters(plan, operand.packed);
    TileGemmArgs gemm = {
        .tiles = winograd_buffer_get_point(tiles, point),
        .tile_stride = tiles->tile_stride,
        .tile_count = tile_count,
        .tile_scales = tiles->scales,
        .column_units = filters.column_units,
        .packed_filters = filters.points + point * plan->packed_point_stride,
        .depth = operand.depth,
        .column_count = operand.column_count,
        .result = winograd_buffer_get_point(results, point),
        .result_stride = results->tile_stride,
    };
    winograd_multiply_tiles(plan, &gemm);
}

static WorkerBuffers get_worker_buffers(const Workspace *workspace, const WinogradPlan *plan,
                                        int worker) {
    return lay_out_buffers(plan, workspace_get_thread_scratch(workspace, worker));
}

static Range get_worker_tiles(const Workspace *workspace, const WinogradPlan *plan, int image_count,
                              int worker) {
    Range images = workspace_get_partition(workspace, image_count, worker);
    return (Range){.first = images.first * plan->tiles_per_image,
                   .end = images.end * plan->tiles_per_image};
}

// Returns the block that starts at `first_tile`, and assigns the buffers to it.
static Range begin_block(const WinogradPlan *plan, Range worker_tiles, int first_tile,
                         WorkerBuffers *buffers) {
    buffers->inputs.first_tile = first_tile;
    buffers->results.first_tile = first_tile;
    buffers->output_gradients.first_tile = first_tile;
    return (Range){.first = first_tile,
                   .end = MIN(first_tile + plan->block_tile_count, worker_tiles.end)};
}

static void run_forward(const Workspace *workspace, const ConvPlan *base_plan, int image_count,
                        const ConvInput *input, ConvFilters filters, const ConvOutput *output) {
    const WinogradPlan *plan = winograd_plan_from_base(base_plan);
    const ConvTiling *tiling = &plan->tiling;
    FilterOperand operand = pack_filters(workspace, plan, filters, false);
    EACH_WORKER (workspace, worker) {
        ChannelSums *moments = &workspace->sums[worker];
        WorkerBuffers buffers = get_worker_buffers(workspace, plan, worker);
        buffers.results.tile_stride =
            winograd_compute_tile_stride(operand.column_count, sizeof(float));
        Range tiles = get_worker_tiles(workspace, plan, image_count, worker);
        for (int first = tiles.first; first < tiles.end; first += plan->block_tile_count) {
            Range block = begin_block(plan, tiles, first, &buffers);
            plan->transforms->transform_input(tiling, block, input, buffers.inputs);
            for (int point = 0; point < plan->point_count; point++) {
                multiply_point(plan, operand, &buffers.inputs, block.end - block.first, point,
                               &buffers.results);
            }
            plan->transforms->inverse_transform_output(tiling, block, buffers.results, output,
                                                       moments->partial);
            channel_sums_flush(moments, 2 * tiling->output_channel_count);
        }
    }
}

// The part of a worker's dU that starts at the given channels.
static WinogradBuffer slice_filter_gradients(const WinogradPlan *plan, const WorkerBuffers *buffers,
                                             int input_channel, int output_channel) {
    int column_in_panel = output_channel % plan->panel_width;
    size_t panel_offset =
        (size_t)(output_channel - column_in_panel) * plan->tiling.input_channel_count;
    WinogradBuffer slice = buffers->filter_gradients;
    slice.data += (panel_offset + column_in_panel) * sizeof(float);
    slice.data += input_channel * slice.tile_stride;
    return slice;
}

// Interleaves the rows of V and dM at `point` in place, so it must be their last use.
static void compute_point_filter_gradient(const WinogradPlan *plan, const WorkerBuffers *buffers,
                                          int tile_count, TileScale product_scale, int point,
                                          bool accumulate) {
    const ConvTiling *tiling = &plan->tiling;
    winograd_interleave_tiles(plan, &buffers->inputs, &buffers->output_gradients, point,
                              tile_count);
    for (int column = 0; column < tiling->output_channel_count; column += plan->panel_width) {
        WinogradBuffer panel = slice_filter_gradients(plan, buffers, 0, column);
        FilterGradientGemmArgs gemm = {
            .inputs = &buffers->inputs,
            .output_gradients = &buffers->output_gradients,
            .point = point,
            .tile_count = tile_count,
            .product_scale = product_scale,
            .input_channels = {.first = 0, .end = tiling->input_channel_count},
            .output_channels = {.first = column, .end = column + plan->panel_width},
            .result = winograd_buffer_get_point(&panel, point),
            .result_stride = panel.tile_stride,
            .accumulate = accumulate,
        };
        winograd_multiply_filter_gradient(plan, &gemm);
    }
}

// Inverse-transforms each worker's dU, and sums the results in worker order.
static void reduce_filter_gradients(const Workspace *workspace, const WinogradPlan *plan,
                                    int image_count, float *filter_gradient) {
    int row_group_count = plan->tiling.input_channel_count / REDUCTION_ROW_COUNT;
    int task_count = plan->tiling.output_channel_count / FILTER_BLOCK_SIZE * row_group_count;
#pragma omp parallel for schedule(static)
    for (int task = 0; task < task_count; task++) {
        int output_channel = task / row_group_count * FILTER_BLOCK_SIZE;
        int input_channel = task % row_group_count * REDUCTION_ROW_COUNT;
        float *filter_block =
            filter_gradient + winograd_get_filter_offset(plan, input_channel, output_channel);
        bool accumulate = false;
        for (int worker = 0; worker < workspace->worker_count; worker++) {
            Range tiles = get_worker_tiles(workspace, plan, image_count, worker);
            if (tiles.first == tiles.end) {
                continue; // its dU is uninitialized
            }
            WorkerBuffers buffers = get_worker_buffers(workspace, plan, worker);
            plan->transforms->inverse_transform_filter_gradient(
                slice_filter_gradients(plan, &buffers, input_channel, output_channel),
                REDUCTION_ROW_COUNT, filter_block, accumulate);
            accumulate = true;
        }
    }
}

static void run_backward(const Workspace *workspace, const ConvPlan *base_plan, int image_count,
                         const ConvBackwardArgs *args) {
    const WinogradPlan *plan = winograd_plan_from_base(base_plan);
    const ConvTiling *tiling = &plan->tiling;
    Range input_channels = {.first = 0, .end = tiling->input_channel_count};
    FilterOperand operand =
        pack_filters(workspace, plan, (ConvFilters){.values = args->filters}, true);
    EACH_WORKER (workspace, worker) {
        WorkerBuffers buffers = get_worker_buffers(workspace, plan, worker);
        buffers.results.tile_stride =
            winograd_compute_tile_stride(operand.column_count, sizeof(float));
        Range tiles = get_worker_tiles(workspace, plan, image_count, worker);
        for (int first = tiles.first; first < tiles.end; first += plan->block_tile_count) {
            Range block = begin_block(plan, tiles, first, &buffers);
            int tile_count = block.end - block.first;
            plan->transforms->transform_input(tiling, block, &args->input, buffers.inputs);
            plan->transforms->transform_output_gradient(tiling, block, &args->output_gradient,
                                                        buffers.output_gradients);
            TileScale product_scale = winograd_align_tile_scales(
                plan, &buffers.inputs, &buffers.output_gradients, tile_count);
            for (int point = 0; point < plan->point_count; point++) {
                multiply_point(plan, operand, &buffers.output_gradients, tile_count, point,
                               &buffers.results);
                compute_point_filter_gradient(plan, &buffers, tile_count, product_scale, point,
                                              first > tiles.first);
            }
            plan->transforms->inverse_transform_input_gradient(
                tiling, block, input_channels, buffers.results, args->input_gradient,
                !args->accumulate_input_gradient);
        }
    }
    reduce_filter_gradients(workspace, plan, image_count, args->filter_gradient);
}

const ConvBackend CONV_BY_IMAGES_BACKEND = {
    .is_preferred = is_preferred,
    .create_plan = create_plan,
    .pack_filters = winograd_pack_forward_filters,
    .forward = run_forward,
    .backward = run_backward,
    .destroy_plan = winograd_plan_destroy,
};
