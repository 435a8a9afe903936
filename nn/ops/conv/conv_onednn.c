// Direct convolution by oneDNN, which can use AMX. The operations that the other back ends fuse are
// separate passes over the shared scratch memory here.
#include "nn/ops/conv/conv_onednn.h"

#include <assert.h>
#include <string.h>

#include "nn/math/onednn_layer.h"
#include "nn/ops/conv/bump_allocator.h"

// The pixels that a worker converts at a time.
constexpr int CHUNK_PIXEL_COUNT = 16;

typedef struct {
    ConvPlan base;
    ConvSpec spec;
    OnednnLayer *forward;
    OnednnLayer *input_gradient;
    OnednnLayer *filter_gradient;
} OnednnPlan;

// The primitives always process spec.batch_size images.
typedef struct {
    char *input;
    char *output_gradient;
    float *result;
    void *packed_weights;
    void *scratch;
    size_t total_bytes;
} SharedBuffers;

static SharedBuffers lay_out_buffers(const Workspace *workspace, const OnednnPlan *plan,
                                     char *base) {
    const ConvSpec *spec = &plan->spec;
    size_t input_count = spec->batch_size * feature_map_get_element_count(spec->input_shape);
    size_t output_count =
        spec->batch_size * feature_map_get_element_count(conv_spec_get_output_shape(spec));
    const OnednnLayer *layers[] = {plan->forward, plan->input_gradient, plan->filter_gradient};
    size_t packed_bytes = 0;
    size_t scratch_bytes = 0;
    for (int i = 0; i < COUNT_OF(layers); i++) {
        packed_bytes = MAX(packed_bytes, onednn_layer_get_packed_bytes(layers[i]));
        scratch_bytes = MAX(scratch_bytes, onednn_layer_get_scratch_bytes(layers[i]));
    }
    BumpAllocator allocator = {.base = base};
    SharedBuffers buffers = {};
    buffers.input = bump_allocate(&allocator, input_count * workspace->kernels->element_bytes);
    buffers.output_gradient =
        bump_allocate(&allocator, output_count * workspace->kernels->element_bytes);
    buffers.result = bump_allocate(&allocator, MAX(input_count, output_count) * sizeof(float));
    buffers.packed_weights = bump_allocate(&allocator, packed_bytes);
    buffers.scratch = bump_allocate(&allocator, scratch_bytes);
    buffers.total_bytes = allocator.used_bytes;
    return buffers;
}

static bool is_preferred(const Workspace *workspace, const ConvSpec *) {
    return workspace->uses_onednn;
}

static OnednnLayer *create_layer(const Kernels *kernels, const ConvSpec *spec, OnednnPass pass) {
    return onednn_layer_create((OnednnLayerSpec){
        .pass = pass,
        .has_bf16_operands = kernels->element_bytes != sizeof(float),
        .batch_size = spec->batch_size,
        .input_channel_count = spec->input_shape.channel_count,
        .output_channel_count = spec->output_channel_count,
        .input_height = spec->input_shape.height,
        .input_width = spec->input_shape.width,
        .kernel_size = spec->kernel_size,
        .stride = spec->stride,
    });
}

static ConvPlan *create_plan(Workspace *workspace, const ConvSpec *spec,
                             const ConvPlanOverrides *) {
    const Kernels *kernels = workspace->kernels;
    assert(kernels->precision != PRECISION_INT16);
    OnednnPlan *plan = NEW(OnednnPlan, 1);
    *plan = (OnednnPlan){
        .spec = *spec,
        .forward = create_layer(kernels, spec, ONEDNN_CONV_FORWARD),
        .input_gradient = create_layer(kernels, spec, ONEDNN_CONV_INPUT_GRADIENT),
        .filter_gradient = create_layer(kernels, spec, ONEDNN_CONV_FILTER_GRADIENT),
    };
    plan->base = (ConvPlan){
        .algorithm_name = "onednn",
        .mac_count = (double)feature_map_get_element_count(conv_spec_get_output_shape(spec)) *
                     spec->input_shape.channel_count * spec->kernel_size * spec->kernel_size,
        .packed_filter_bytes = onednn_layer_get_packed_bytes(plan->forward),
    };
    workspace_reserve(workspace, lay_out_buffers(workspace, plan, nullptr).total_bytes,
                      sizeof(float) * CHUNK_PIXEL_COUNT * spec->output_channel_count);
    return &plan->base;
}

static void destroy_plan(ConvPlan *base_plan) {
    OnednnPlan *plan = (OnednnPlan *)base_plan;
    onednn_layer_destroy(plan->forward);
    onednn_layer_destroy(plan->input_gradient);
    onednn_layer_destroy(plan->filter_gradient);
    free(plan);
}

static void pack_filters(const Workspace *, const ConvPlan *plan, const float *filters,
                         void *packed) {
    onednn_layer_pack_weights(((const OnednnPlan *)plan)->forward, filters, packed);
}

static Range get_worker_pixels(const Workspace *workspace, FeatureMapShape shape, int image_count,
                               int worker) {
    return workspace_get_partition(workspace, image_count * shape.height * shape.width, worker);
}

static void zero_missing_images(const Workspace *workspace, const OnednnPlan *plan,
                                FeatureMapShape shape, int image_count, char *tensor) {
    size_t image_bytes = feature_map_get_element_count(shape) * workspace->kernels->element_bytes;
    memset(tensor + image_count * image_bytes, 0,
           (plan->spec.batch_size - image_count) * image_bytes);
}

// Returns a whole batch, with the activation applied.
static const void *prepare_input(const Workspace *workspace, const OnednnPlan *plan,
                                 int image_count, const ConvInput *input, char *buffer) {
    FeatureMapShape shape = plan->spec.input_shape;
    if (input->activation.scale) {
        EACH_WORKER (workspace, worker) {
            workspace->kernels->add_residual_relu(
                &(ResidualAddArgs){.main = *input},
                get_worker_pixels(workspace, shape, image_count, worker), shape.channel_count,
                buffer);
        }
    } else if (image_count < plan->spec.batch_size) {
        memcpy(buffer, input->data,
               image_count * feature_map_get_element_count(shape) *
                   workspace->kernels->element_bytes);
    } else {
        return input->data;
    }
    zero_missing_images(workspace, plan, shape, image_count, buffer);
    return buffer;
}

static void store_result(const Workspace *workspace, FeatureMapShape shape, int image_count,
                         const float *result, const ConvOutput *output) {
    EACH_WORKER (workspace, worker) {
        ChannelSums *moments = &workspace->sums[worker];
        Range pixels = get_worker_pixels(workspace, shape, image_count, worker);
        for (int first = pixels.first; first < pixels.end; first += CHUNK_PIXEL_COUNT) {
            workspace->kernels->store_output_pixels(result + (size_t)first * shape.channel_count,
                                                    first,
                                                    MIN(CHUNK_PIXEL_COUNT, pixels.end - first),
                                                    shape.channel_count, output, moments->partial);
            channel_sums_flush(moments, 2 * shape.channel_count);
        }
    }
}

static void run_forward(const Workspace *workspace, const ConvPlan *base_plan, int image_count,
                        const ConvInput *input, ConvFilters filters, const ConvOutput *output) {
    const OnednnPlan *plan = (const OnednnPlan *)base_plan;
    SharedBuffers buffers = lay_out_buffers(workspace, plan, workspace->shared_scratch);
    if (!filters.packed) {
        onednn_layer_pack_weights(plan->forward, filters.values, buffers.packed_weights);
        filters.packed = buffers.packed_weights;
    }
    OnednnTensors tensors = {
        .input = prepare_input(workspace, plan, image_count, input, buffers.input),
        .packed_weights = filters.packed,
        .output = buffers.result,
        .scratch = buffers.scratch,
    };
    onednn_layer_run(plan->forward, tensors);
    store_result(workspace, conv_spec_get_output_shape(&plan->spec), image_count, buffers.result,
                 output);
}

static void compute_output_gradient(const Workspace *workspace, const OnednnPlan *plan,
                                    int image_count, BatchNormGradient source, char *gradient) {
    const Kernels *kernels = workspace->kernels;
    FeatureMapShape shape = conv_spec_get_output_shape(&plan->spec);
    EACH_WORKER (workspace, worker) {
        float *values = (float *)workspace_get_thread_scratch(workspace, worker);
        Range pixels = get_worker_pixels(workspace, shape, image_count, worker);
        for (int first = pixels.first; first < pixels.end; first += CHUNK_PIXEL_COUNT) {
            size_t offset = (size_t)first * shape.channel_count * kernels->element_bytes;
            MaxUnpoolRowArgs row = {
                .source = source,
                .width = MIN(CHUNK_PIXEL_COUNT, pixels.end - first),
                .channel_count = shape.channel_count,
            };
            row.source.gradient = (const char *)source.gradient + offset;
            row.source.output = (const char *)source.output + offset;
            kernels->max_unpool_row(&row, values);
            kernels->convert_to_elements(values, (size_t)row.width * shape.channel_count,
                                         gradient + offset);
        }
    }
    zero_missing_images(workspace, plan, shape, image_count, gradient);
}

// The epilogue of inference, with the identity as its batch norm, stores or adds the gradient.
static void store_input_gradient(const Workspace *workspace, const OnednnPlan *plan,
                                 int image_count, const float *result,
                                 const ConvBackwardArgs *args) {
    static const float ZEROS[MAX_CHANNEL_COUNT] = {};
    float ones[MAX_CHANNEL_COUNT];
    for (int channel = 0; channel < MAX_CHANNEL_COUNT; channel++) {
        ones[channel] = 1;
    }
    ConvOutput output = {
        .data = args->input_gradient,
        .batch_norm = {.scale = ones, .shift = ZEROS},
        .residual = args->accumulate_input_gradient ? args->input_gradient : nullptr,
    };
    store_result(workspace, plan->spec.input_shape, image_count, result, &output);
}

static void run_backward(const Workspace *workspace, const ConvPlan *base_plan, int image_count,
                         const ConvBackwardArgs *args) {
    const OnednnPlan *plan = (const OnednnPlan *)base_plan;
    SharedBuffers buffers = lay_out_buffers(workspace, plan, workspace->shared_scratch);
    compute_output_gradient(workspace, plan, image_count, args->output_gradient,
                            buffers.output_gradient);
    OnednnTensors tensors = {
        .input = prepare_input(workspace, plan, image_count, &args->input, buffers.input),
        .packed_weights = buffers.packed_weights,
        .output = buffers.output_gradient,
        .scratch = buffers.scratch,
    };
    onednn_layer_run(plan->filter_gradient, tensors);
    onednn_layer_unpack_gradient(plan->filter_gradient, buffers.packed_weights,
                                 args->filter_gradient);

    onednn_layer_pack_weights(plan->input_gradient, args->filters, buffers.packed_weights);
    tensors.input = buffers.result;
    onednn_layer_run(plan->input_gradient, tensors);
    store_input_gradient(workspace, plan, image_count, buffers.result, args);
}

const ConvBackend CONV_ONEDNN_BACKEND = {
    .is_preferred = is_preferred,
    .create_plan = create_plan,
    .pack_filters = pack_filters,
    .forward = run_forward,
    .backward = run_backward,
    .destroy_plan = destroy_plan,
};
