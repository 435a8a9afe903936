// The im2col method, one output row at a time: each row is the GEMM of its pixels' unfolded input
// patches with the filters.
#include "nn/ops/conv/stem.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "nn/ops/conv/bump_allocator.h"
#include "nn/ops/conv/filter_units.h"

constexpr int BAND_ROW_COUNT = 32;
constexpr int COPY_CHUNK_BYTES = 32;
constexpr int PATCH_ALIGNMENT = 16; // in elements; the widest vector

// One task: consecutive rows of one image's convolution output.
typedef struct {
    size_t image_index;
    Range rows;
} Band;

// One worker's buffers. Strides count bytes.
typedef struct {
    char *padded_input; // the band's input rows as operands, with zero padding
    size_t padded_row_stride;
    char *patches; // of one output row
    size_t patch_stride;
    // A ring buffer of the latest output rows. The backward pass keeps a gradient row in the first.
    float *output_rows[POOL_WINDOW_SIZE];
    float *filter_gradient; // patch size x STEM_CHANNEL_COUNT
    size_t total_bytes;
} StemBuffers;

// A patch is [kernel row][kernel column][input channel].
static int get_patch_size(const Stem *stem) {
    return stem->kernel_size * stem->kernel_size * stem->input_shape.channel_count;
}

size_t stem_get_weight_count(const Stem *stem) {
    return (size_t)get_patch_size(stem) * STEM_CHANNEL_COUNT;
}

static StemBuffers lay_out_buffers(const Kernels *kernels, const Stem *stem, char *base) {
    size_t element_bytes = kernels->element_bytes;
    size_t width = ROUND_UP(stem->convolved_shape.width, 2); // interleave_rows writes whole pairs
    int padded_row_count = BAND_ROW_COUNT * stem->stride + stem->kernel_size;
    StemBuffers buffers = {
        .padded_row_stride = (stem->input_shape.width + stem->kernel_size) * element_bytes *
                             stem->input_shape.channel_count,
        .patch_stride = ROUND_UP(get_patch_size(stem), PATCH_ALIGNMENT) * element_bytes,
    };
    BumpAllocator allocator = {.base = base};
    buffers.padded_input =
        bump_allocate(&allocator, padded_row_count * buffers.padded_row_stride + COPY_CHUNK_BYTES);
    buffers.patches = bump_allocate(&allocator, width * buffers.patch_stride + COPY_CHUNK_BYTES);
    for (int i = 0; i < POOL_WINDOW_SIZE; i++) {
        buffers.output_rows[i] =
            bump_allocate(&allocator, width * STEM_CHANNEL_COUNT * sizeof(float));
    }
    buffers.filter_gradient =
        bump_allocate(&allocator, stem_get_weight_count(stem) * sizeof(float));
    buffers.total_bytes = allocator.used_bytes;
    return buffers;
}

static StemBuffers get_worker_buffers(const Workspace *workspace, const Stem *stem, int worker) {
    return lay_out_buffers(workspace->kernels, stem,
                           workspace_get_thread_scratch(workspace, worker));
}

static FeatureMapShape compute_strided_shape(FeatureMapShape shape, int stride) {
    return (FeatureMapShape){.height = CEIL_DIV(shape.height, stride),
                             .width = CEIL_DIV(shape.width, stride),
                             .channel_count = STEM_CHANNEL_COUNT};
}

// The extra row is for interleave_rows.
static size_t get_packed_filter_bytes(const Stem *stem) {
    return (stem_get_weight_count(stem) + STEM_CHANNEL_COUNT) * sizeof(float);
}

// They follow the packed filters in the shared scratch memory.
static float *get_column_units(const Workspace *workspace, const Stem *stem) {
    return (float *)(workspace->shared_scratch + get_packed_filter_bytes(stem));
}

Stem stem_plan(Workspace *workspace, FeatureMapShape input_shape, int kernel_size, int stride,
               bool has_max_pool) {
    FeatureMapShape convolved_shape = compute_strided_shape(input_shape, stride);
    Stem stem = {
        .input_shape = input_shape,
        .convolved_shape = convolved_shape,
        .output_shape = has_max_pool ? compute_strided_shape(convolved_shape, 2) : convolved_shape,
        .kernel_size = kernel_size,
        .stride = stride,
        .has_max_pool = has_max_pool,
    };
    workspace_reserve(workspace,
                      get_packed_filter_bytes(&stem) + STEM_CHANNEL_COUNT * sizeof(float),
                      lay_out_buffers(workspace->kernels, &stem, nullptr).total_bytes);
    return stem;
}

// The index in the master layout of the weight for a patch entry and an output channel.
static size_t get_filter_index(const Stem *stem, int patch_index, int output_channel) {
    size_t channel_count = stem->input_shape.channel_count;
    size_t input_channel = patch_index % channel_count;
    size_t tap = patch_index / channel_count;
    size_t block_row = output_channel / FILTER_BLOCK_SIZE * channel_count + input_channel;
    size_t tap_index = block_row * stem->kernel_size * stem->kernel_size + tap;
    return tap_index * FILTER_BLOCK_SIZE + output_channel % FILTER_BLOCK_SIZE;
}

// The byte offset of a row in a tensor of elements.
static size_t get_row_offset(const Kernels *kernels, FeatureMapShape shape, size_t image_index,
                             int row) {
    return (image_index * shape.height + row) * shape.width * shape.channel_count *
           kernels->element_bytes;
}

// Writes the filters to the shared scratch memory as a patch size x STEM_CHANNEL_COUNT B operand.
static void pack_filters(const Workspace *workspace, const Stem *stem, const float *filters) {
    const Kernels *kernels = workspace->kernels;
    ptrdiff_t element_bytes = kernels->element_bytes;
    ptrdiff_t row_bytes = STEM_CHANNEL_COUNT * element_bytes;
    float *units = get_column_units(workspace, stem);
    for (int channel = 0; channel < STEM_CHANNEL_COUNT; channel += FILTER_BLOCK_SIZE) {
        compute_filter_units(kernels, filters + get_filter_index(stem, 0, channel),
                             get_patch_size(stem), 1, units + channel);
    }
    for (int k = 0; k < get_patch_size(stem); k++) {
        float row[STEM_CHANNEL_COUNT];
        for (int channel = 0; channel < STEM_CHANNEL_COUNT; channel += FILTER_BLOCK_SIZE) {
            memcpy(row + channel, filters + get_filter_index(stem, k, channel),
                   FILTER_BLOCK_SIZE * sizeof(float));
        }
        for (int channel = 0; kernels->precision == PRECISION_INT16 && channel < STEM_CHANNEL_COUNT;
             channel++) {
            row[channel] /= units[channel];
        }
        kernels->convert_to_operands(row, STEM_CHANNEL_COUNT, 1,
                                     workspace->shared_scratch + k * row_bytes);
    }
    kernels->interleave_rows(workspace->shared_scratch, get_patch_size(stem), STEM_CHANNEL_COUNT,
                             row_bytes, nullptr);
}

// The unit in which int16 operands of `values` are at most `max_operand`.
static float compute_unit(const Kernels *kernels, const float *values, size_t count,
                          float max_operand) {
    if (kernels->precision != PRECISION_INT16) {
        return 1;
    }
    return kernels->find_max_magnitude(values, count) / fminf(max_operand, MAX_INT16_MAGNITUDE) +
           MIN_OPERAND_UNIT;
}

static float get_max_input_operand(const Stem *stem) {
    return MAX_INT16_ROW_NORM / sqrtf((float)get_patch_size(stem));
}

static int count_bands_per_image(const Stem *stem) {
    return CEIL_DIV(stem->convolved_shape.height, BAND_ROW_COUNT);
}

static Band get_band(const Stem *stem, int task) {
    int first_row = task % count_bands_per_image(stem) * BAND_ROW_COUNT;
    return (Band){
        .image_index = task / count_bands_per_image(stem),
        .rows = {.first = first_row,
                 .end = MIN(first_row + BAND_ROW_COUNT, stem->convolved_shape.height)},
    };
}

// Returns the unit of the operands.
static float pad_input(const Kernels *kernels, const Stem *stem, const float *images, Band band,
                       const StemBuffers *buffers) {
    FeatureMapShape shape = stem->input_shape;
    int padding = stem->kernel_size / 2;
    int top = band.rows.first * stem->stride - padding;
    int row_count = (band.rows.end - band.rows.first - 1) * stem->stride + stem->kernel_size;
    size_t row_float_count = (size_t)shape.width * shape.channel_count;
    size_t left_padding_bytes = (size_t)padding * shape.channel_count * kernels->element_bytes;
    memset(buffers->padded_input, 0, row_count * buffers->padded_row_stride + COPY_CHUNK_BYTES);
    Range rows = {.first = MAX(top, 0), .end = MIN(top + row_count, shape.height)};
    const float *source = images + (band.image_index * shape.height + rows.first) * row_float_count;
    float unit = compute_unit(kernels, source, (rows.end - rows.first) * row_float_count,
                              get_max_input_operand(stem));
    for (int y = rows.first; y < rows.end; y++) {
        char *padded_row = buffers->padded_input + (y - top) * buffers->padded_row_stride;
        kernels->convert_to_operands(source, row_float_count, unit,
                                     padded_row + left_padding_bytes);
        source += row_float_count;
    }
    return unit;
}

// Copies whole chunks, which may overrun a patch. The excess values are finite, and are either
// overwritten, unread or multiplied by a zero weight.
static void unfold_patches(const Kernels *kernels, const Stem *stem, int row_in_band,
                           const StemBuffers *buffers) {
    const int kernel_size = stem->kernel_size;
    const size_t pixel_bytes = (size_t)stem->input_shape.channel_count * kernels->element_bytes;
    const size_t patch_row_bytes = kernel_size * pixel_bytes;
    const size_t source_step = stem->stride * pixel_bytes;
    const size_t padded_row_stride = buffers->padded_row_stride;
    const size_t patch_stride = buffers->patch_stride;
    const char *source = buffers->padded_input + padded_row_stride * row_in_band * stem->stride;
    char *patch = buffers->patches;
    for (int x = stem->convolved_shape.width; x > 0; x--) {
        for (int i = 0; i < kernel_size; i++) {
            for (size_t offset = 0; offset < patch_row_bytes; offset += COPY_CHUNK_BYTES) {
                memcpy(patch + i * patch_row_bytes + offset,
                       source + i * padded_row_stride + offset, COPY_CHUNK_BYTES);
            }
        }
        source += source_step;
        patch += patch_stride;
    }
}

// Pools the three convolution rows around `center_row`, which is even.
static void pool_row(const Kernels *kernels, const Stem *stem, const StemForwardArgs *args,
                     size_t image_index, int center_row, const StemBuffers *buffers) {
    bool is_inference = args->batch_norm.scale != nullptr;
    size_t offset = get_row_offset(kernels, stem->output_shape, image_index, center_row / 2);
    MaxPoolRowArgs pool = {
        .width = stem->convolved_shape.width,
        .channel_count = STEM_CHANNEL_COUNT,
        .sign = args->batch_norm_weight,
        .output = (char *)args->output + offset,
        .argmax = is_inference ? nullptr : (char *)args->pool_argmax + offset,
    };
    int end_row = MIN(center_row + 2, stem->convolved_shape.height);
    for (int row = MAX(center_row - 1, 0); row < end_row; row++) {
        pool.rows[row - center_row + 1] = buffers->output_rows[row % POOL_WINDOW_SIZE];
    }
    kernels->max_pool_row(&pool);
    if (is_inference) {
        ResidualAddArgs activation = {
            .main = {.data = pool.output, .activation = args->batch_norm},
        };
        Range pixels = {.first = 0, .end = stem->output_shape.width};
        kernels->add_residual_relu(&activation, pixels, STEM_CHANNEL_COUNT, pool.output);
    }
}

static void multiply_patches(const Workspace *workspace, const Stem *stem,
                             const StemBuffers *buffers, float input_unit, float *output_row) {
    workspace->kernels->compute_gemm(&(GemmArgs){
        .m = stem->convolved_shape.width,
        .n = STEM_CHANNEL_COUNT,
        .k = CEIL_DIV(get_patch_size(stem), workspace_get_elements_per_word(workspace)),
        .a = buffers->patches,
        .a_row_stride = (ptrdiff_t)buffers->patch_stride / WORD_BYTES,
        .a_k_stride = 1,
        .b = workspace->shared_scratch,
        .b_k_stride = STEM_CHANNEL_COUNT,
        .b_panel_stride = workspace->kernels->panel_width,
        .c = output_row,
        .c_row_stride = STEM_CHANNEL_COUNT,
        .row_scales = &(TileScale){.unit = input_unit},
        .column_units = get_column_units(workspace, stem),
    });
}

static void run_band_forward(const Workspace *workspace, const Stem *stem,
                             const StemForwardArgs *args, Band band, const StemBuffers *buffers,
                             ChannelSums *moments) {
    const Kernels *kernels = workspace->kernels;
    int height = stem->convolved_shape.height;
    int width = stem->convolved_shape.width;
    bool is_inference = args->batch_norm.scale != nullptr;
    bool stores_conv_output = !(is_inference && stem->has_max_pool);
    ConvOutput output = {
        .data = is_inference ? args->output : args->conv_output,
        .batch_norm = args->batch_norm,
        .apply_relu = is_inference,
    };
    Band extended_band = band;
    if (stem->has_max_pool && band.rows.first > 0) {
        extended_band.rows.first--; // the first pool window includes the previous band's last row
    }

    float input_unit = pad_input(kernels, stem, args->images, extended_band, buffers);
    for (int row = extended_band.rows.first; row < band.rows.end; row++) {
        float *output_row = buffers->output_rows[row % POOL_WINDOW_SIZE];
        unfold_patches(kernels, stem, row - extended_band.rows.first, buffers);
        multiply_patches(workspace, stem, buffers, input_unit, output_row);
        if (row < band.rows.first) {
            continue;
        }
        if (stores_conv_output) {
            kernels->store_output_pixels(output_row, (band.image_index * height + row) * width,
                                         width, STEM_CHANNEL_COUNT, &output, moments->partial);
        }
        if (stem->has_max_pool && (row % 2 == 1 || row == height - 1)) {
            pool_row(kernels, stem, args, band.image_index, row - row % 2, buffers);
        }
    }
    channel_sums_flush(moments, 2 * STEM_CHANNEL_COUNT);
}

void stem_forward(const Workspace *workspace, const Stem *stem, int image_count,
                  const StemForwardArgs *args, double *moments) {
    int task_count = image_count * count_bands_per_image(stem);
    pack_filters(workspace, stem, args->filters);
    EACH_WORKER (workspace, worker) {
        StemBuffers buffers = get_worker_buffers(workspace, stem, worker);
        Range tasks = workspace_get_partition(workspace, task_count, worker);
        for (int task = tasks.first; task < tasks.end; task++) {
            run_band_forward(workspace, stem, args, get_band(stem, task), &buffers,
                             &workspace->sums[worker]);
        }
    }
    workspace_collect_sums(workspace, 2 * STEM_CHANNEL_COUNT, moments);
}

// Writes one row of the gradient of the convolution's output as operands, and returns their unit.
static float compute_gradient_row(const Kernels *kernels, const Stem *stem,
                                  const StemBackwardArgs *args, size_t image_index, int row,
                                  float *gradient_row) {
    const char *gradient = args->gradient.gradient;
    size_t offset = get_row_offset(kernels, stem->convolved_shape, image_index, row);
    MaxUnpoolRowArgs unpool = {
        .source = args->gradient,
        .width = stem->convolved_shape.width,
        .channel_count = STEM_CHANNEL_COUNT,
    };
    unpool.source.output = (const char *)args->gradient.output + offset;
    if (stem->has_max_pool) {
        int last_pooled_row = MIN((row + 1) / 2, stem->output_shape.height - 1);
        for (int pooled_row = row / 2; pooled_row <= last_pooled_row; pooled_row++) {
            size_t pooled_offset =
                get_row_offset(kernels, stem->output_shape, image_index, pooled_row);
            unpool.pooled_rows[unpool.pooled_row_count++] = (PooledRow){
                .gradient = gradient + pooled_offset,
                .argmax = (const char *)args->pool_argmax + pooled_offset,
                .window_row = row - 2 * pooled_row + 1,
            };
        }
    } else {
        unpool.source.gradient = gradient + offset;
    }
    kernels->max_unpool_row(&unpool, gradient_row);
    size_t value_count = (size_t)unpool.width * STEM_CHANNEL_COUNT;
    float max_operand = (float)MAX_INT16_SUM / (get_max_input_operand(stem) * (float)unpool.width);
    float unit = compute_unit(kernels, gradient_row, value_count, floorf(max_operand));
    kernels->convert_to_operands(gradient_row, value_count, unit, gradient_row);
    return unit;
}

// For each row: filter_gradient += transpose(patches) * gradient_row.
static void run_band_backward(const Workspace *workspace, const Stem *stem,
                              const StemBackwardArgs *args, Band band, const StemBuffers *buffers) {
    const Kernels *kernels = workspace->kernels;
    int width = stem->convolved_shape.width;
    int padded_patch_size = (int)buffers->patch_stride / kernels->element_bytes;
    float *gradient_row = buffers->output_rows[0];
    float input_unit = pad_input(kernels, stem, args->images, band, buffers);
    for (int row = band.rows.first; row < band.rows.end; row++) {
        unfold_patches(kernels, stem, row - band.rows.first, buffers);
        float gradient_unit =
            compute_gradient_row(kernels, stem, args, band.image_index, row, gradient_row);
        kernels->interleave_rows(buffers->patches, width, padded_patch_size,
                                 (ptrdiff_t)buffers->patch_stride, nullptr);
        kernels->interleave_rows(gradient_row, width, STEM_CHANNEL_COUNT,
                                 (ptrdiff_t)STEM_CHANNEL_COUNT * kernels->element_bytes, nullptr);
        kernels->compute_gemm(&(GemmArgs){
            .m = get_patch_size(stem),
            .n = STEM_CHANNEL_COUNT,
            .k = CEIL_DIV(width, workspace_get_elements_per_word(workspace)),
            .a = buffers->patches,
            .a_row_stride = 1,
            .a_k_stride = padded_patch_size,
            .b = gradient_row,
            .b_k_stride = STEM_CHANNEL_COUNT,
            .b_panel_stride = kernels->panel_width,
            .c = buffers->filter_gradient,
            .c_row_stride = STEM_CHANNEL_COUNT,
            .accumulate = true,
            .row_scales = &(TileScale){.unit = input_unit * gradient_unit},
        });
    }
}

// Sums the workers' gradients in worker order, and converts them to the master layout.
static void reduce_filter_gradients(const Workspace *workspace, const Stem *stem,
                                    float *filter_gradient) {
    memset(filter_gradient, 0, stem_get_weight_count(stem) * sizeof(float));
    for (int worker = 0; worker < workspace->worker_count; worker++) {
        const float *source = get_worker_buffers(workspace, stem, worker).filter_gradient;
        for (int k = 0; k < get_patch_size(stem); k++) {
            for (int channel = 0; channel < STEM_CHANNEL_COUNT; channel += FILTER_BLOCK_SIZE) {
                float *destination = filter_gradient + get_filter_index(stem, k, channel);
                for (int j = 0; j < FILTER_BLOCK_SIZE; j++) {
                    destination[j] += source[j];
                }
                source += FILTER_BLOCK_SIZE;
            }
        }
    }
}

void stem_backward(const Workspace *workspace, const Stem *stem, int image_count,
                   const StemBackwardArgs *args) {
    int task_count = image_count * count_bands_per_image(stem);
    EACH_WORKER (workspace, worker) {
        StemBuffers buffers = get_worker_buffers(workspace, stem, worker);
        memset(buffers.filter_gradient, 0, stem_get_weight_count(stem) * sizeof(float));
        Range tasks = workspace_get_partition(workspace, task_count, worker);
        for (int task = tasks.first; task < tasks.end; task++) {
            run_band_backward(workspace, stem, args, get_band(stem, task), &buffers);
        }
    }
    reduce_filter_gradients(workspace, stem, args->filter_gradient);
}
