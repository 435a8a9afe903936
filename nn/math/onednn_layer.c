#include "nn/math/onednn_layer.h"

#include <dnnl.h>
#include <omp.h>

#include "nn/math/onednn_status.h"

typedef enum {
    TENSOR_INPUT,
    TENSOR_WEIGHTS,
    TENSOR_OUTPUT,
    TENSOR_SCRATCH,
    TENSOR_COUNT
} TensorRole;

static constexpr int ARGUMENTS[][TENSOR_COUNT] = {
    [ONEDNN_DENSE] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD},
    [ONEDNN_CONV_FORWARD] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD},
    [ONEDNN_CONV_INPUT_GRADIENT] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST,
                                    DNNL_ARG_SCRATCHPAD},
    [ONEDNN_CONV_FILTER_GRADIENT] = {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST,
                                     DNNL_ARG_SCRATCHPAD},
};

static constexpr TensorRole RESULT_ROLES[] = {
    [ONEDNN_DENSE] = TENSOR_OUTPUT,
    [ONEDNN_CONV_FORWARD] = TENSOR_OUTPUT,
    [ONEDNN_CONV_INPUT_GRADIENT] = TENSOR_INPUT,
    [ONEDNN_CONV_FILTER_GRADIENT] = TENSOR_WEIGHTS,
};

typedef struct {
    dnnl_primitive_desc_t descriptor;
    dnnl_primitive_t primitive;
} Primitive;

struct OnednnLayer {
    OnednnLayerSpec spec;
    dnnl_engine_t engine;
    Primitive pass;
    Primitive reorder; // between the caller's layout of the weights and that of `pass`
};

// Version 2 has memory descriptors by value, and version 3 by handle.
#if DNNL_VERSION_MAJOR < 3

typedef const dnnl_memory_desc_t *Layout;

static Layout create_layout(int rank, const dnnl_dims_t shape, dnnl_data_type_t type,
                            dnnl_format_tag_t tag) {
    AUTO_FREE dnnl_memory_desc_t *layout = NEW(dnnl_memory_desc_t, 1);
    onednn_check_status(dnnl_memory_desc_init_by_tag(layout, rank, shape, type, tag));
    return TAKE(layout);
}

static void release_layout(const Layout *layout) {
    free((void *)*layout);
}

#else

typedef const_dnnl_memory_desc_t Layout;

static Layout create_layout(int rank, const dnnl_dims_t shape, dnnl_data_type_t type,
                            dnnl_format_tag_t tag) {
    dnnl_memory_desc_t layout;
    onednn_check_status(dnnl_memory_desc_create_with_tag(&layout, rank, shape, type, tag));
    return layout;
}

static void release_layout(const Layout *layout) {
    dnnl_memory_desc_destroy((dnnl_memory_desc_t)*layout);
}

#endif

#define OWNED_LAYOUT [[gnu::cleanup(release_layout)]] Layout

static Layout create_weight_layout(const OnednnLayerSpec *spec, dnnl_data_type_t type,
                                   bool is_packed) {
    if (spec->pass == ONEDNN_DENSE) {
        dnnl_dims_t shape = {spec->input_channel_count, spec->output_channel_count};
        return create_layout(2, shape, type, is_packed ? dnnl_format_tag_any : dnnl_ba);
    }
    dnnl_dims_t shape = {spec->output_channel_count, spec->input_channel_count, spec->kernel_size,
                         spec->kernel_size};
    return create_layout(4, shape, type, is_packed ? dnnl_format_tag_any : dnnl_Oihw16o);
}

static Layout create_tensor_layout(const OnednnLayerSpec *spec, OnednnPass pass, TensorRole role) {
    dnnl_data_type_t type =
        spec->has_bf16_operands && role != RESULT_ROLES[pass] ? dnnl_bf16 : dnnl_f32;
    if (role == TENSOR_WEIGHTS) {
        return create_weight_layout(spec, type, true);
    }
    bool is_input = role == TENSOR_INPUT;
    int channel_count = is_input ? spec->input_channel_count : spec->output_channel_count;
    if (pass == ONEDNN_DENSE) {
        return create_layout(2, (dnnl_dims_t){spec->batch_size, channel_count}, type, dnnl_ab);
    }
    int stride = is_input ? 1 : spec->stride;
    dnnl_dims_t shape = {spec->batch_size, channel_count, CEIL_DIV(spec->input_height, stride),
                         CEIL_DIV(spec->input_width, stride)};
    return create_layout(4, shape, type, dnnl_nhwc);
}

// A backward pass needs the forward pass's descriptor as `hint`.
static dnnl_status_t create_descriptor(const OnednnLayer *layer, OnednnPass pass,
                                       const_dnnl_primitive_attr_t attributes,
                                       const_dnnl_primitive_desc_t hint,
                                       dnnl_primitive_desc_t *result) {
    const OnednnLayerSpec *spec = &layer->spec;
    OWNED_LAYOUT input = create_tensor_layout(spec, pass, TENSOR_INPUT);
    OWNED_LAYOUT weights = create_tensor_layout(spec, pass, TENSOR_WEIGHTS);
    OWNED_LAYOUT output = create_tensor_layout(spec, pass, TENSOR_OUTPUT);
    const dnnl_dims_t strides = {spec->stride, spec->stride};
    const dnnl_dims_t padding = {spec->kernel_size / 2, spec->kernel_size / 2};
    constexpr dnnl_alg_kind_t direct = dnnl_convolution_direct;
#if DNNL_VERSION_MAJOR < 3
    union {
        dnnl_matmul_desc_t matmul;
        dnnl_convolution_desc_t conv;
    } operation;
    if (pass == ONEDNN_DENSE) {
        onednn_check_status(
            dnnl_matmul_desc_init(&operation.matmul, input, weights, nullptr, output));
    } else if (pass == ONEDNN_CONV_FORWARD) {
        onednn_check_status(dnnl_convolution_forward_desc_init(
            &operation.conv, dnnl_forward_training, direct, input, weights, nullptr, output,
            strides, padding, padding));
    } else if (pass == ONEDNN_CONV_INPUT_GRADIENT) {
        onednn_check_status(dnnl_convolution_backward_data_desc_init(
            &operation.conv, direct, input, weights, output, strides, padding, padding));
    } else {
        onednn_check_status(dnnl_convolution_backward_weights_desc_init(
            &operation.conv, direct, input, weights, nullptr, output, strides, padding, padding));
    }
    return dnnl_primitive_desc_create(result, &operation, attributes, layer->engine, hint);
#else
    const dnnl_dims_t dilation = {};
    if (pass == ONEDNN_DENSE) {
        return dnnl_matmul_primitive_desc_create(result, layer->engine, input, weights, nullptr,
                                                 output, attributes);
    }
    if (pass == ONEDNN_CONV_FORWARD) {
        return dnnl_convolution_forward_primitive_desc_create(
            result, layer->engine, dnnl_forward_training, direct, input, weights, nullptr, output,
            strides, dilation, padding, padding, attributes);
    }
    if (pass == ONEDNN_CONV_INPUT_GRADIENT) {
        return dnnl_convolution_backward_data_primitive_desc_create(
            result, layer->engine, direct, input, weights, output, strides, dilation, padding,
            padding, hint, attributes);
    }
    return dnnl_convolution_backward_weights_primitive_desc_create(
        result, layer->engine, direct, input, weights, nullptr, output, strides, dilation, padding,
        padding, hint, attributes);
#endif
}

static Layout get_layout(const Primitive *primitive, int argument) {
    return dnnl_primitive_desc_query_md(primitive->descriptor, dnnl_query_exec_arg_md, argument);
}

static Layout get_tensor_layout(const OnednnLayer *layer, TensorRole role) {
    return get_layout(&layer->pass, ARGUMENTS[layer->spec.pass][role]);
}

// What is released after planning or running a primitive, also if oneDNN fails.
typedef struct {
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t hint;
    int thread_count; // to restore; or 0
    dnnl_stream_t stream;
    dnnl_exec_arg_t arguments[TENSOR_COUNT];
} Temporaries;

static void temporaries_deinit(Temporaries *temporaries) {
    dnnl_primitive_attr_destroy(temporaries->attributes);
    dnnl_primitive_desc_destroy(temporaries->hint);
    if (temporaries->thread_count > 0) {
        omp_set_num_threads(temporaries->thread_count);
    }
    for (int i = 0; i < TENSOR_COUNT; i++) {
        dnnl_memory_destroy(temporaries->arguments[i].memory);
    }
    dnnl_stream_destroy(temporaries->stream);
}

static void create_pass(OnednnLayer *layer) {
    OnednnPass pass = layer->spec.pass;
    [[gnu::cleanup(temporaries_deinit)]] Temporaries temporaries = {};
    onednn_check_status(dnnl_primitive_attr_create(&temporaries.attributes));
    onednn_check_status(
        dnnl_primitive_attr_set_scratchpad_mode(temporaries.attributes, dnnl_scratchpad_mode_user));
    if (pass == ONEDNN_DENSE) {
        // A primitive is planned for the threads that are available at its creation.
        temporaries.thread_count = omp_get_max_threads();
        omp_set_num_threads(1);
    } else if (pass != ONEDNN_CONV_FORWARD) {
        onednn_check_status(create_descriptor(layer, ONEDNN_CONV_FORWARD, temporaries.attributes,
                                              nullptr, &temporaries.hint));
    }
    onednn_check_status(create_descriptor(layer, pass, temporaries.attributes, temporaries.hint,
                                          &layer->pass.descriptor));
    onednn_check_status(dnnl_primitive_create(&layer->pass.primitive, layer->pass.descriptor));
}

static void create_reorder(OnednnLayer *layer) {
    OWNED_LAYOUT plain = create_weight_layout(&layer->spec, dnnl_f32, false);
    Layout packed = get_tensor_layout(layer, TENSOR_WEIGHTS);
    bool unpacks = layer->spec.pass == ONEDNN_CONV_FILTER_GRADIENT;
    onednn_check_status(dnnl_reorder_primitive_desc_create(
        &layer->reorder.descriptor, unpacks ? packed : plain, layer->engine,
        unpacks ? plain : packed, layer->engine, nullptr));
    onednn_check_status(
        dnnl_primitive_create(&layer->reorder.primitive, layer->reorder.descriptor));
}

DEFINE_CLEANUP(OnednnLayer, onednn_layer_destroy)

OnednnLayer *onednn_layer_create(OnednnLayerSpec spec) {
    OWNED(OnednnLayer) *layer = NEW(OnednnLayer, 1);
    layer->spec = spec;
    onednn_check_status(dnnl_engine_create(&layer->engine, dnnl_cpu, 0));
    create_pass(layer);
    create_reorder(layer);
    return TAKE(layer);
}

static void primitive_deinit(Primitive *primitive) {
    dnnl_primitive_destroy(primitive->primitive);
    dnnl_primitive_desc_destroy(primitive->descriptor);
}

void onednn_layer_destroy(OnednnLayer *layer) {
    if (!layer) {
        return;
    }
    primitive_deinit(&layer->pass);
    primitive_deinit(&layer->reorder);
    dnnl_engine_destroy(layer->engine);
    free(layer);
}

size_t onednn_layer_get_packed_bytes(const OnednnLayer *layer) {
    return dnnl_memory_desc_get_size(get_tensor_layout(layer, TENSOR_WEIGHTS));
}

size_t onednn_layer_get_scratch_bytes(const OnednnLayer *layer) {
    return dnnl_memory_desc_get_size(get_tensor_layout(layer, TENSOR_SCRATCH));
}

// The stream and the memory objects are the call's own, so that threads can share the primitive.
static void execute_primitive(dnnl_engine_t engine, const Primitive *primitive, int argument_count,
                              const int *arguments, const void *const *buffers) {
    [[gnu::cleanup(temporaries_deinit)]] Temporaries temporaries = {};
    onednn_check_status(dnnl_stream_create(&temporaries.stream, engine, dnnl_stream_default_flags));
    for (int i = 0; i < argument_count; i++) {
        temporaries.arguments[i].arg = arguments[i];
        onednn_check_status(dnnl_memory_create(&temporaries.arguments[i].memory,
                                               get_layout(primitive, arguments[i]), engine,
                                               (void *)buffers[i]));
    }
    onednn_check_status(dnnl_primitive_execute(primitive->primitive, temporaries.stream,
                                               argument_count, temporaries.arguments));
    onednn_check_status(dnnl_stream_wait(temporaries.stream));
}

static void run_reorder(const OnednnLayer *layer, const void *source, void *destination) {
    execute_primitive(layer->engine, &layer->reorder, 2, (const int[]){DNNL_ARG_FROM, DNNL_ARG_TO},
                      (const void *[]){source, destination});
}

void onednn_layer_pack_weights(const OnednnLayer *layer, const float *weights, void *packed) {
    run_reorder(layer, weights, packed);
}

void onednn_layer_unpack_gradient(const OnednnLayer *layer, const void *packed, float *gradient) {
    run_reorder(layer, packed, gradient);
}

void onednn_layer_run(const OnednnLayer *layer, OnednnTensors tensors) {
    const void *buffers[TENSOR_COUNT] = {tensors.input, tensors.packed_weights, tensors.output,
                                         tensors.scratch};
    execute_primitive(layer->engine, &layer->pass, TENSOR_COUNT, ARGUMENTS[layer->spec.pass],
                      buffers);
}
