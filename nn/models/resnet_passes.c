// A ResNet's inference, forward and backward passes.
//
// In training, a batch norm's output is never stored: the operator that reads a convolution's
// output applies the batch norm and the ReLU while loading it.
#include <assert.h>

#include "core/base/progress.h"
#include "nn/models/resnet_internal.h"
#include "nn/ops/activation.h"

static void swap_pointers(void **left, void **right) {
    void *previous_left = *left;
    *left = *right;
    *right = previous_left;
}

static const float *get_filters(const ResNet *resnet, const Layer *layer) {
    return resnet->parameters->values + layer->filter_offset;
}

static BatchNormParameters get_batch_norm_parameters(const ResNet *resnet, const Layer *layer) {
    float *values = resnet->parameters->values + layer->batch_norm_offset;
    size_t channel_count = layer->output_shape.channel_count;
    return (BatchNormParameters){
        .weight = values,
        .bias = values + channel_count,
        .running_mean = values + 2 * channel_count,
        .running_variance = values + 3 * channel_count,
    };
}

static FeatureMapShape get_final_shape(const ResNet *resnet) {
    return resnet->blocks[resnet->block_count - 1].output_shape;
}

// The scratch maps, by their current role in inference.
typedef struct {
    void *block_input; // a block replaces it by its output
    void *branch;      // the latest activation of the residual branch
    void *unused;
} InferenceMaps;

static void infer_stem(ResNet *resnet, const float *images, int image_count, void *output) {
    Layer *layer = &resnet->layers[0];
    double start_time = clock_get_seconds();
    BatchNormParameters parameters = get_batch_norm_parameters(resnet, layer);
    StemForwardArgs args = {
        .images = images,
        .filters = get_filters(resnet, layer),
        .batch_norm_weight = parameters.weight,
        .batch_norm = batch_norm_use_running_statistics(&layer->batch_norm, parameters),
        .output = output,
    };
    stem_forward(&resnet->workspace, &resnet->stem, image_count, &args, resnet->channel_sums);
    layer->profile.inference_seconds += clock_get_seconds() - start_time;
}

static void infer_layer(ResNet *resnet, Layer *layer, int image_count, const void *input,
                        ConvOutput output) {
    double start_time = clock_get_seconds();
    output.batch_norm = batch_norm_use_running_statistics(&layer->batch_norm,
                                                          get_batch_norm_parameters(resnet, layer));
    ConvFilters filters = {.values = get_filters(resnet, layer), .packed = layer->packed_filters};
    conv_forward(&resnet->workspace, &layer->conv, image_count, &(ConvInput){.data = input},
                 filters, &output, resnet->channel_sums);
    layer->profile.inference_seconds += clock_get_seconds() - start_time;
}

static void infer_block(ResNet *resnet, const Block *block, int image_count, InferenceMaps *maps) {
    int last_index = block->branch_length - 1;
    infer_layer(resnet, &block->branch[0], image_count, maps->block_input,
                (ConvOutput){.data = maps->branch, .apply_relu = true});
    for (int i = 1; i < last_index; i++) {
        infer_layer(resnet, &block->branch[i], image_count, maps->branch,
                    (ConvOutput){.data = maps->unused, .apply_relu = true});
        swap_pointers(&maps->branch, &maps->unused);
    }
    if (block->projection) {
        infer_layer(resnet, block->projection, image_count, maps->block_input,
                    (ConvOutput){.data = maps->unused});
        swap_pointers(&maps->block_input, &maps->unused);
    }
    infer_layer(
        resnet, &block->branch[last_index], image_count, maps->branch,
        (ConvOutput){.data = maps->block_input, .residual = maps->block_input, .apply_relu = true});
}

void resnet_release_packed_filters(ResNet *resnet) {
    for (int i = 0; i < resnet->layer_count; i++) {
        free(resnet->layers[i].packed_filters);
        resnet->layers[i].packed_filters = nullptr;
    }
}

void resnet_pack_filters(ResNet *resnet) {
    for (int i = 1; i < resnet->layer_count; i++) {
        Layer *layer = &resnet->layers[i];
        if (!layer->packed_filters) {
            layer->packed_filters =
                conv_pack_filters(&resnet->workspace, &layer->conv, get_filters(resnet, layer));
        }
    }
}

void resnet_infer(ResNet *resnet, const float *images, int image_count, float *features) {
    assert(image_count > 0 && image_count <= resnet->batch_size);
    InferenceMaps maps = {
        .block_input = resnet->scratch_maps[0],
        .branch = resnet->scratch_maps[1],
        .unused = resnet->scratch_maps[2],
    };
    infer_stem(resnet, images, image_count, maps.block_input);
    for (int i = 0; i < resnet->block_count; i++) {
        infer_block(resnet, &resnet->blocks[i], image_count, &maps);
    }
    average_pool_forward(&resnet->workspace, get_final_shape(resnet), image_count, maps.block_input,
                         features);
}

// Reads the moments that the layer's convolution left in `channel_sums`.
static void update_batch_statistics(ResNet *resnet, Layer *layer) {
    double sample_count =
        (double)resnet->image_count * layer->output_shape.height * layer->output_shape.width;
    batch_norm_use_batch_statistics(&layer->batch_norm, get_batch_norm_parameters(resnet, layer),
                                    resnet->channel_sums, sample_count);
}

static ConvInput get_layer_activation(const Layer *layer) {
    return (ConvInput){.data = layer->conv_output,
                       .activation = batch_norm_get_affine(&layer->batch_norm)};
}

// `block_index` may be `block_count`, which gives the last block's output.
static ConvInput get_block_input(const ResNet *resnet, int block_index) {
    if (block_index > 0) {
        return (ConvInput){.data = resnet->blocks[block_index - 1].output};
    }
    return (ConvInput){.data = resnet->stem_output,
                       .activation = batch_norm_get_affine(&resnet->layers[0].batch_norm)};
}

static void forward_stem(ResNet *resnet) {
    Layer *layer = &resnet->layers[0];
    double start_time = clock_get_seconds();
    StemForwardArgs args = {
        .images = resnet->images,
        .filters = get_filters(resnet, layer),
        .batch_norm_weight = get_batch_norm_parameters(resnet, layer).weight,
        .conv_output = layer->conv_output,
        .output = resnet->stem_output,
        .pool_argmax = resnet->pool_argmax,
    };
    stem_forward(&resnet->workspace, &resnet->stem, resnet->image_count, &args,
                 resnet->channel_sums);
    update_batch_statistics(resnet, layer);
    layer->profile.forward_seconds += clock_get_seconds() - start_time;
}

static ConvInput forward_layer(ResNet *resnet, Layer *layer, ConvInput input) {
    double start_time = clock_get_seconds();
    conv_forward(&resnet->workspace, &layer->conv, resnet->image_count, &input,
                 (ConvFilters){.values = get_filters(resnet, layer)},
                 &(ConvOutput){.data = layer->conv_output}, resnet->channel_sums);
    update_batch_statistics(resnet, layer);
    layer->profile.forward_seconds += clock_get_seconds() - start_time;
    return get_layer_activation(layer);
}

static void forward_block(ResNet *resnet, const Block *block, ConvInput input) {
    ResidualAddArgs args = {
        .main = input, .residual = input, .apply_relu_to_residual = !block->projection};
    for (int i = 0; i < block->branch_length; i++) {
        args.main = forward_layer(resnet, &block->branch[i], args.main);
    }
    if (block->projection) {
        args.residual = forward_layer(resnet, block->projection, input);
    }
    residual_relu_forward(&resnet->workspace, block->output_shape, resnet->image_count, &args,
                          block->output);
}

void resnet_forward(ResNet *resnet, const float *images, int image_count, float *features) {
    assert(image_count > 0 && image_count <= resnet->batch_size);
    resnet->images = images;
    resnet->image_count = image_count;
    forward_stem(resnet);
    for (int i = 0; i < resnet->block_count; i++) {
        forward_block(resnet, &resnet->blocks[i], get_block_input(resnet, i));
    }
    average_pool_forward(&resnet->workspace, get_final_shape(resnet), image_count,
                         get_block_input(resnet, resnet->block_count).data, features);
}

// The rows of `channel_sums` after residual_relu_backward. Row 0 is the sum of the gradient itself.
typedef enum {
    SUM_WITH_CONV_OUTPUT = 1,
    SUM_WITH_SHORTCUT_OUTPUT = 2
} ProductSumRow;

// Passes on the gradients of the batch norm's weight and bias, and returns how the convolution
// computes its output gradient from `gradient`.
static BatchNormGradient backward_batch_norm(ResNet *resnet, Layer *layer, ProductSumRow sum_row,
                                             const void *gradient, GradientCallback callback) {
    float parameter_gradients[2 * MAX_CHANNEL_COUNT];
    size_t channel_count = layer->output_shape.channel_count;
    BatchNormGradient output_gradient = batch_norm_backward(
        &layer->batch_norm, resnet->channel_sums, resnet->channel_sums + sum_row * channel_count,
        gradient, layer->conv_output, parameter_gradients);
    callback.on_gradient(callback.context, layer->batch_norm_offset, parameter_gradients,
                         2 * channel_count);
    return output_gradient;
}

static void emit_filter_gradient(ResNet *resnet, Layer *layer, double start_time,
                                 GradientCallback callback) {
    double update_start_time = clock_get_seconds();
    callback.on_gradient(callback.context, layer->filter_offset, resnet->filter_gradient,
                         layer_get_filter_count(layer));
    layer->profile.backward_seconds += update_start_time - start_time;
    layer->profile.update_seconds += clock_get_seconds() - update_start_time;
}

// Completes `args` with the layer's filters and the buffer for their gradient.
static void backward_conv(ResNet *resnet, Layer *layer, ConvBackwardArgs args,
                          GradientCallback callback) {
    double start_time = clock_get_seconds();
    args.filters = get_filters(resnet, layer);
    args.filter_gradient = resnet->filter_gradient;
    conv_backward(&resnet->workspace, &layer->conv, resnet->image_count, &args);
    emit_filter_gradient(resnet, layer, start_time, callback);
}

// Masks `gradient` in place by the ReLU after a batch norm, and collects that batch norm's sums.
static void backward_relu(ResNet *resnet, FeatureMapShape shape, ConvInput activation,
                          void *gradient) {
    ReluBackwardArgs args = {
        .gradient = gradient,
        .activation = activation,
        .conv_output = activation.data,
        .channel_count = shape.channel_count,
    };
    residual_relu_backward(&resnet->workspace, shape, resnet->image_count, &args,
                           resnet->channel_sums);
}

// The buffer for the gradient of branch[layer_index]'s input, for `layer_index` above 0. It reuses
// an activation that the backward pass has read for the last time: the block's output, which is the
// final ReLU's mask, or the next layer's convolution output.
static void *get_input_gradient_buffer(const Block *block, int layer_index) {
    bool is_last = layer_index == block->branch_length - 1;
    const Layer *donor = &block->branch[is_last ? layer_index : layer_index + 1];
    assert(feature_map_get_element_count(donor->output_shape) >=
           feature_map_get_element_count(block->branch[layer_index - 1].output_shape));
    return is_last ? block->output : donor->conv_output;
}

// Runs a branch layer other than the first backward, and returns the gradient of its input.
static void *backward_branch_layer(ResNet *resnet, const Block *block, int layer_index,
                                   const void *gradient, GradientCallback callback) {
    Layer *layer = &block->branch[layer_index];
    ConvBackwardArgs args = {
        .input = get_layer_activation(&block->branch[layer_index - 1]),
        .output_gradient =
            backward_batch_norm(resnet, layer, SUM_WITH_CONV_OUTPUT, gradient, callback),
        .input_gradient = get_input_gradient_buffer(block, layer_index),
    };
    backward_conv(resnet, layer, args, callback);
    return args.input_gradient;
}

// Replaces the gradient of the projection's output in scratch_maps[0] by that of its input.
static void backward_projection(ResNet *resnet, Layer *layer, ConvInput input,
                                GradientCallback callback) {
    ConvBackwardArgs args = {
        .input = input,
        .output_gradient = backward_batch_norm(resnet, layer, SUM_WITH_SHORTCUT_OUTPUT,
                                               resnet->scratch_maps[0], callback),
        .input_gradient = resnet->scratch_maps[1],
    };
    backward_conv(resnet, layer, args, callback);
    swap_pointers(&resnet->scratch_maps[0], &resnet->scratch_maps[1]);
}

// Replaces the gradient of the block's output in scratch_maps[0] by that of its input.
static void backward_block(ResNet *resnet, const Block *block, ConvInput input,
                           GradientCallback callback) {
    int last_index = block->branch_length - 1;
    ReluBackwardArgs relu_args = {
        .gradient = resnet->scratch_maps[0],
        .activation = {.data = block->output},
        .conv_output = block->branch[last_index].conv_output,
        .shortcut_output = block->projection ? block->projection->conv_output : nullptr,
        .channel_count = block->output_shape.channel_count,
    };
    residual_relu_backward(&resnet->workspace, block->output_shape, resnet->image_count, &relu_args,
                           resnet->channel_sums);

    // Both of these read the sums above, which the next ReLU overwrites.
    void *gradient =
        backward_branch_layer(resnet, block, last_index, resnet->scratch_maps[0], callback);
    if (block->projection) {
        backward_projection(resnet, block->projection, input, callback);
    }
    for (int i = last_index - 1; i > 0; i--) {
        const Layer *layer = &block->branch[i];
        backward_relu(resnet, layer->output_shape, get_layer_activation(layer), gradient);
        gradient = backward_branch_layer(resnet, block, i, gradient, callback);
    }

    Layer *first_layer = &block->branch[0];
    backward_relu(resnet, first_layer->output_shape, get_layer_activation(first_layer), gradient);
    ConvBackwardArgs conv_args = {
        .input = input,
        .output_gradient =
            backward_batch_norm(resnet, first_layer, SUM_WITH_CONV_OUTPUT, gradient, callback),
        .input_gradient = resnet->scratch_maps[0],
        .accumulate_input_gradient = true, // onto the shortcut's
    };
    backward_conv(resnet, first_layer, conv_args, callback);
}

static void backward_stem(ResNet *resnet, GradientCallback callback) {
    Layer *layer = &resnet->layers[0];
    void *gradient = resnet->scratch_maps[0];
    backward_relu(resnet, resnet->stem.output_shape, get_block_input(resnet, 0), gradient);
    double start_time = clock_get_seconds();
    StemBackwardArgs args = {
        .images = resnet->images,
        .gradient = backward_batch_norm(resnet, layer, SUM_WITH_CONV_OUTPUT, gradient, callback),
        .pool_argmax = resnet->pool_argmax,
        .filter_gradient = resnet->filter_gradient,
    };
    stem_backward(&resnet->workspace, &resnet->stem, resnet->image_count, &args);
    emit_filter_gradient(resnet, layer, start_time, callback);
}

void resnet_backward(ResNet *resnet, const float *feature_gradients, GradientCallback callback) {
    average_pool_backward(&resnet->workspace, get_final_shape(resnet), resnet->image_count,
                          feature_gradients, resnet->scratch_maps[0]);
    for (int i = resnet->block_count - 1; i >= 0; i--) {
        backward_block(resnet, &resnet->blocks[i], get_block_input(resnet, i), callback);
    }
    backward_stem(resnet, callback);
}
