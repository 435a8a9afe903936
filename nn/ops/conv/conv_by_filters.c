// The workers transform one block of tiles together, into the shared scratch memory. Each worker
// then transforms a part of the filters in its own cache, and multiplies all tiles by that part.
#include "nn/ops/conv/conv_by_filters.h"

#include "nn/ops/conv/bump_allocator.h"
#include "nn/ops/conv/winograd_gemm.h"

constexpr int TARGET_BLOCK_BYTES = 16 << 20;
constexpr int MIN_BLOCK_TILE_COUNT = 128;
// A pointwise layer has one matrix of tiles, which each panel reads, so it should stay in the
// cache.
constexpr int POINTWISE_BLOCK_TILE_COUNT = 400;
constexpr int MIN_BLOCK_TILES_PER_WORKER = 8;
// With more than two workers, tasks are subdivided until each worker has this many.
constexpr int MIN_TASKS_PER_WORKER = 3;
// The input channels of one task of the filter gradient, and of the input gradient.
constexpr int MAX_FILTER_GRADIENT_ROW_COUNT = 64;
constexpr int MIN_FILTER_GRADIENT_ROW_COUNT = 4;
constexpr int CHANNEL_SLICE_SIZE = 32;

typedef struct {
    WinogradBuffer inputs;           // V
    WinogradBuffer results;          // M or dV
    WinogradBuffer output_gradients; // dM
    size_t total_bytes;
} SharedBuffers;

// Leaves `data` unset.
static WinogradBuffer describe_buffer(const WinogradPlan *plan, int channel_count,
                                      int value_bytes) {
    ptrdiff_t tile_stride = winograd_compute_tile_stride(channel_count, value_bytes);
    return (WinogradBuffer){.point_stride = winograd_compute_block_point_stride(plan, tile_stride),
                            .tile_stride = tile_stride};
}

static SharedBuffers lay_out_buffers(const WinogradPlan *plan, char *base, bool is_backward) {
    int input_channel_count = plan->tiling.input_channel_count;
    int output_channel_count = plan->tiling.output_channel_count;
    int result_channel_count = is_backward ? input_channel_count : output_channel_count;
    int element_bytes = plan->kernels->element_bytes;
    SharedBuffers buffers = {
        .inputs = describe_buffer(plan, input_channel_count, element_bytes),
        .results = describe_buffer(plan, result_channel_count, sizeof(float)),
        .output_gradients = describe_buffer(plan, output_channel_count, element_bytes),
    };
    BumpAllocator allocator = {.base = base};
    buffers.results.data =
        bump_allocate(&allocator, plan->point_count * buffers.results.point_stride);
    if (is_backward) {
        buffers.inputs.data = buffers.results.data; // dV is last read before V is written
        buffers.output_gradients.data =
            bump_allocate(&allocator, plan->point_count * buffers.output_gradients.point_stride);
    } else {
        buffers.inputs.data =
            bump_allocate(&allocator, plan->point_count * buffers.inputs.point_stride);
    }
    buffers.inputs.scales = bump_allocate(&allocator, plan->block_tile_count * sizeof(TileScale));
    buffers.output_gradients.scales =
        bump_allocate(&allocator, plan->block_tile_count * sizeof(TileScale));
    buffers.total_bytes = allocator.used_bytes;
    return buffers;
}

// For one packed panel of filters.
static ptrdiff_t get_packed_point_stride(const WinogradPlan *plan, int depth) {
    return winograd_compute_point_stride((size_t)depth * plan->panel_width *
                                         plan->kernels->element_bytes);
}

// One task's part of dU.
static WinogradBuffer lay_out_filter_gradients(const WinogradPlan *plan, char *base) {
    ptrdiff_t row_bytes = plan->panel_width * (ptrdiff_t)sizeof(float);
    return (WinogradBuffer){
        .data = base,
        .point_stride = winograd_compute_point_stride(MAX_FILTER_GRADIENT_ROW_COUNT * row_bytes),
        .tile_stride = row_bytes,
    };
}

static bool is_preferred(const Workspace *, const ConvSpec *) {
    return true;
}

// Divides the batch into equal blocks of about TARGET_BLOCK_BYTES.
static int select_block_tile_count(const WinogradPlan *plan, int batch_size, int worker_count) {
    int point_bytes = plan->tiling.input_channel_count * plan->kernels->element_bytes +
                      plan->tiling.output_channel_count * (int)sizeof(float);
    int tile_bytes = plan->point_count * point_bytes;
    int min_tile_count = MAX(MIN_BLOCK_TILE_COUNT, MIN_BLOCK_TILES_PER_WORKER * worker_count);
    int target_tile_count = MAX(TARGET_BLOCK_BYTES / tile_bytes, min_tile_count);
    int batch_tile_count = batch_size * plan->tiles_per_image;
    if (plan->tiling.algorithm == CONV_POINTWISE) {
        target_tile_count = MAX(POINTWISE_BLOCK_TILE_COUNT, min_tile_count);
    }
    int block_count = CEIL_DIV(batch_tile_count, target_tile_count);
    return CEIL_DIV(batch_tile_count, block_count);
}

static void reserve_scratch(Workspace *workspace, const WinogradPlan *plan) {
    size_t forward_bytes = lay_out_buffers(plan, nullptr, false).total_bytes;
    size_t backward_bytes = lay_out_buffers(plan, nullptr, true).total_bytes;
    int max_depth = MAX(plan->tiling.input_channel_count, plan->tiling.output_channel_count);
    size_t packing_bytes = winograd_get_filter_panel_bytes(plan) +
                           plan->transform_size * get_packed_point_stride(plan, max_depth);
    size_t filter_gradient_bytes =
        plan->point_count * lay_out_filter_gradients(plan, nullptr).point_stride;
    workspace_reserve(workspace, MAX(forward_bytes, backward_bytes),
                      MAX(packing_bytes, filter_gradient_bytes));
}

static ConvPlan *create_plan(Workspace *workspace, const ConvSpec *spec,
                             const ConvPlanOverrides *overrides) {
    WinogradPlan *plan = NEW(WinogradPlan, 1);
    *plan = winograd_plan_init(workspace, spec, overrides);
    if (!overrides) {
        plan->block_tile_count =
            select_block_tile_count(plan, spec->batch_size, workspace->worker_count);
    }
    reserve_scratch(workspace, plan);
    return &plan->base;
}

static int count_blocks(const WinogradPlan *plan, int image_count) {
    return CEIL_DIV(image_count * plan->tiles_per_image, plan->block_tile_count);
}

// Returns the tiles of a block, and assigns the buffers to it.
static Range begin_block(const WinogradPlan *plan, int image_count, int block_index,
                         SharedBuffers *buffers) {
    Range block = range_get_partition(image_count * plan->tiles_per_image, block_index,
                                      count_blocks(plan, image_count));
    buffers->inputs.first_tile = block.first;
    buffers->results.first_tile = block.first;
    buffers->output_gradients.first_tile = block.first;
    return block;
}

static Range get_worker_tiles(const Workspace *workspace, Range block, int worker) {
    Range partition = workspace_get_partition(workspace, block.end - block.first, worker);
    return (Range){.first = block.first + partition.first, .end = block.first + partition.end};
}

static int get_min_task_count(const Workspace *workspace) {
    return workspace->worker_count > 2 ? MIN_TASKS_PER_WORKER * workspace->worker_count : 1;
}

static void transform_block_input(const Workspace *workspace, const WinogradPlan *plan, Range block,
                                  const ConvInput *input, WinogradBuffer destination) {
    EACH_WORKER (workspace, worker) {
        plan->transforms->transform_input(&plan->tiling, get_worker_tiles(workspace, block, worker),
                                          input, destination);
    }
}

// One worker's current panel of filters, at one row of points.
typedef struct {
    char *scratch;
    float unit_storage[MAX_PANEL_WIDTH];
    FilterPanel panel;
    int column; // the panel's first; -1 before the first call
    int point_row;
    PackedFilters packed;
    ptrdiff_t point_stride;
} PanelCursor;

// Transforms only what differs from the cursor's previous position.
static void move_panel_cursor(const WinogradPlan *plan, FilterOperand operand, int column,
                              int point_row, PanelCursor *cursor) {
    if (operand.packed) {
        cursor->point_stride = plan->packed_point_stride;
        cursor->packed = winograd_view_packed_filters(plan, operand.packed);
        cursor->packed.points += cursor->point_stride * point_row * plan->transform_size +
                                 (ptrdiff_t)column * operand.depth * plan->kernels->element_bytes;
        cursor->packed.column_units += column;
        return;
    }
    if (column != cursor->column) {
        cursor->panel = winograd_get_filter_panel(plan, operand, column, (float *)cursor->scratch,
                                                  cursor->unit_storage);
    }
    if (column != cursor->column || point_row != cursor->point_row) {
        char *points = cursor->scratch + winograd_get_filter_panel_bytes(plan);
        cursor->point_stride = get_packed_point_stride(plan, operand.depth);
        winograd_pack_filter_panel(plan, cursor->panel, point_row, points, cursor->point_stride);
        cursor->packed = (PackedFilters){.points = points, .column_units = cursor->unit_storage};
    }
    cursor->column = column;
    cursor->point_row = point_row;
}

// Multiplies `tiles` by the filters at every point. Tasks are numbered [panel][point row][tile
// partition], so that consecutive tasks reuse the panel and its transform.
static void multiply_block(const Workspace *workspace, const WinogradPlan *plan,
                           FilterOperand operand, WinogradBuffer tiles, int tile_count,
                           WinogradBuffer results) {
    int transform_size = plan->transform_size;
    int filter_task_count = operand.column_count / plan->panel_width * transform_size;
    int partition_count = CEIL_DIV(get_min_task_count(workspace), filter_task_count);
    EACH_WORKER (workspace, worker) {
        PanelCursor cursor = {.scratch = workspace_get_thread_scratch(workspace, worker),
                              .column = -1};
        Range tasks =
            workspace_get_partition(workspace, filter_task_count * partition_count, worker);
        for (int task = tasks.first; task < tasks.end; task++) {
            int point_row = task / partition_count % transform_size;
            int column = task / partition_count / transform_size * plan->panel_width;
            move_panel_cursor(plan, operand, column, point_row, &cursor);
            Range rows = range_get_partition(tile_count, task % partition_count, partition_count);
            for (int point_column = 0; point_column < transform_size; point_column++) {
                int point = point_row * transform_size + point_column;
                TileGemmArgs gemm = {
                    .tiles =
                        winograd_buffer_get_point(&tiles, point) + rows.first * tiles.tile_stride,
                    .tile_stride = tiles.tile_stride,
                    .tile_count = rows.end - rows.first,
                    .tile_scales = tiles.scales + rows.first,
                    .column_units = cursor.packed.column_units,
                    .packed_filters = cursor.packed.points + point_column * cursor.point_stride,
                    .depth = operand.depth,
                    .column_count = plan->panel_width,
                    .result = winograd_buffer_get_point(&results, point) +
                              rows.first * results.tile_stride + column * sizeof(float),
                    .result_stride = results.tile_stride,
                };
                winograd_multiply_tiles(plan, &gemm);
            }
        }
    }
}

static void run_forward(const Workspace *workspace, const ConvPlan *base_plan, int image_count,
                        const ConvInput *input, ConvFilters filters, const ConvOutput *output) {
    const WinogradPlan *plan = winograd_plan_from_base(base_plan);
    FilterOperand operand = winograd_get_filter_operand(plan, filters.values, false);
    operand.packed = filters.packed;
    SharedBuffers buffers = lay_out_buffers(plan, workspace->shared_scratch, false);
    for (int block_index = 0; block_index < count_blocks(plan, image_count); block_index++) {
        Range block = begin_block(plan, image_count, block_index, &buffers);
        transform_block_input(workspace, plan, block, input, buffers.inputs);
        multiply_block(workspace, plan, operand, buffers.inputs, block.end - block.first,
                       buffers.results);
        EACH_WORKER (workspace, worker) {
            ChannelSums *moments = &workspace->sums[worker];
            plan->transforms->inverse_transform_output(&plan->tiling,
                                                       get_worker_tiles(workspace, block, worker),
                                                       buffers.results, output, moments->partial);
            channel_sums_flush(moments, 2 * plan->tiling.output_channel_count);
        }
    }
}

// The input tiles of an image overlap, so tasks are numbered [image][channel slice].
static void scatter_input_gradient(const Workspace *workspace, const WinogradPlan *plan,
                                   Range block, WinogradBuffer results,
                                   const ConvBackwardArgs *args) {
    int first_image = block.first / plan->tiles_per_image;
    int image_count = CEIL_DIV(block.end, plan->tiles_per_image) - first_image;
    int slice_count = plan->tiling.input_channel_count / CHANNEL_SLICE_SIZE;
    EACH_WORKER (workspace, worker) {
        Range tasks = workspace_get_partition(workspace, image_count * slice_count, worker);
        int task = tasks.first;
        while (task < tasks.end) { // each iteration handles all of the worker's tasks in one image
            int first_tile = (first_image + task / slice_count) * plan->tiles_per_image;
            Range tiles = {.first = MAX(first_tile, block.first),
                           .end = MIN(first_tile + plan->tiles_per_image, block.end)};
            int first_slice = task % slice_count;
            int task_count = MIN(slice_count - first_slice, tasks.end - task);
            Range channels = {.first = first_slice * CHANNEL_SLICE_SIZE,
                              .end = (first_slice + task_count) * CHANNEL_SLICE_SIZE};
            plan->transforms->inverse_transform_input_gradient(&plan->tiling, tiles, channels,
                                                               results, args->input_gradient,
                                                               !args->accumulate_input_gradient);
            task += task_count;
        }
    }
}

// A task is one panel of output channels by one group of input channels, at all points.
static void compute_filter_gradient(const Workspace *workspace, const WinogradPlan *plan,
                                    const SharedBuffers *buffers, int tile_count,
                                    float *filter_gradient, bool accumulate) {
    TileScale product_scale =
        winograd_align_tile_scales(plan, &buffers->inputs, &buffers->output_gradients, tile_count);
#pragma omp parallel for schedule(static) if (plan->elements_per_word > 1)
    for (int point = 0; point < plan->point_count; point++) {
        winograd_interleave_tiles(plan, &buffers->inputs, &buffers->output_gradients, point,
                                  tile_count);
    }

    int input_channel_count = plan->tiling.input_channel_count;
    int panel_count = plan->tiling.output_channel_count / plan->panel_width;
    int row_count = MAX_FILTER_GRADIENT_ROW_COUNT;
    while (row_count > MIN_FILTER_GRADIENT_ROW_COUNT &&
           input_channel_count / row_count * panel_count < get_min_task_count(workspace)) {
        row_count /= 2;
    }
    int row_group_count = input_channel_count / row_count;

    EACH_WORKER (workspace, worker) {
        WinogradBuffer gradients =
            lay_out_filter_gradients(plan, workspace_get_thread_scratch(workspace, worker));
        Range tasks = workspace_get_partition(workspace, row_group_count * panel_count, worker);
        for (int task = tasks.first; task < tasks.end; task++) {
            int row = task % row_group_count * row_count;
            int column = task / row_group_count * plan->panel_width;
            for (int point = 0; point < plan->point_count; point++) {
                FilterGradientGemmArgs gemm = {
                    .inputs = &buffers->inputs,
                    .output_gradients = &buffers->output_gradients,
                    .point = point,
                    .tile_count = tile_count,
                    .product_scale = product_scale,
                    .input_channels = {.first = row, .end = row + row_count},
                    .output_channels = {.first = column, .end = column + plan->panel_width},
                    .result = winograd_buffer_get_point(&gradients, point),
                    .result_stride = gradients.tile_stride,
                };
                winograd_multiply_filter_gradient(plan, &gemm);
            }
            for (int j = 0; j < plan->panel_width; j += FILTER_BLOCK_SIZE) {
                WinogradBuffer block_gradients = gradients;
                block_gradients.data += j * sizeof(float);
                float *filter_block =
                    filter_gradient + winograd_get_filter_offset(plan, row, column + j);
                plan->transforms->inverse_transform_filter_gradient(block_gradients, row_count,
                                                                    filter_block, accumulate);
            }
        }
    }
}

static void run_backward(const Workspace *workspace, const ConvPlan *base_plan, int image_count,
                         const ConvBackwardArgs *args) {
    const WinogradPlan *plan = winograd_plan_from_base(base_plan);
    FilterOperand operand = winograd_get_filter_operand(plan, args->filters, true);
    SharedBuffers buffers = lay_out_buffers(plan, workspace->shared_scratch, true);
    for (int block_index = 0; block_index < count_blocks(plan, image_count); block_index++) {
        Range block = begin_block(plan, image_count, block_index, &buffers);
        int tile_count = block.end - block.first;
        EACH_WORKER (workspace, worker) {
            plan->transforms->transform_output_gradient(
                &plan->tiling, get_worker_tiles(workspace, block, worker), &args->output_gradient,
                buffers.output_gradients);
        }
        multiply_block(workspace, plan, operand, buffers.output_gradients, tile_count,
                       buffers.results);
        scatter_input_gradient(workspace, plan, block, buffers.results, args);
        transform_block_input(workspace, plan, block, &args->input, buffers.inputs);
        compute_filter_gradient(workspace, plan, &buffers, tile_count, args->filter_gradient,
                                block_index > 0);
    }
}

const ConvBackend CONV_BY_FILTERS_BACKEND = {
    .is_preferred = is_preferred,
    .create_plan = create_plan,
    .pack_filters = winograd_pack_forward_filters,
    .forward = run_forward,
    .backward = run_backward,
    .destroy_plan = winograd_plan_destroy,
};
