// Plans a ResNet's layers from its spec, and allocates their buffers.
#include <assert.h>
#include <math.h>

#include "nn/models/resnet_internal.h"

static size_t add_batch_norm_tensors(Parameters *parameters, const char *module,
                                     int channel_count) {
    static const Parameter TENSORS[] = {
        {.name = "weight", .initializer = INITIALIZER_ONES},
        {.name = "bias", .initializer = INITIALIZER_ZEROS},
        {.name = "running_mean", .initializer = INITIALIZER_ZEROS},
        {.name = "running_var", .initializer = INITIALIZER_ONES},
    };
    size_t offset = parameters->value_count;
    for (int i = 0; i < COUNT_OF(TENSORS); i++) {
        Parameter tensor = TENSORS[i];
        tensor.rank = 1;
        tensor.shape[0] = channel_count;
        parameters_add(parameters, module, tensor);
    }
    return offset;
}

// Appends a layer and its tensors. The caller sets its operator.
static Layer *add_layer(ResNet *resnet, Parameters *parameters, ResNetLayerNames names,
                        int input_channel_count, int kernel_size, FeatureMapShape output_shape) {
    Layer *layer = &resnet->layers[resnet->layer_count];
    resnet->layer_count++;
    int output_channel_count = output_shape.channel_count;
    int kernel_area = kernel_size * kernel_size;
    // Kaiming initialization in fan-out mode, as in torchvision.
    Parameter filters = {
        .name = "weight",
        .rank = 4,
        .shape = {output_channel_count, input_channel_count, kernel_size, kernel_size},
        .initializer = INITIALIZER_NORMAL,
        .init_scale = sqrtf(2.F / (float)(output_channel_count * kernel_area)),
    };
    layer->filter_offset = parameters_add(parameters, names.conv, filters);
    layer->batch_norm_offset =
        add_batch_norm_tensors(parameters, names.batch_norm, output_channel_count);
    layer->batch_norm.channel_count = output_channel_count;
    layer->output_shape = output_shape;

    memcpy(layer->profile.name, names.conv, sizeof layer->profile.name);
    layer->profile.output_shape = output_shape;
    layer->profile.direct_mac_count =
        (double)feature_map_get_element_count(output_shape) * input_channel_count * kernel_area;
    return layer;
}

static void plan_stem(ResNet *resnet, Parameters *parameters, ResNetShape shape) {
    const StemSpec *spec = stem_get_spec(shape.stem);
    FeatureMapShape input_shape = {.height = shape.image_size,
                                   .width = shape.image_size,
                                   .channel_count = shape.channel_count};
    resnet->stem = stem_plan(&resnet->workspace, input_shape, spec->kernel_size, spec->stride,
                             spec->has_max_pool);
    Layer *layer = add_layer(resnet, parameters, resnet_get_stem_names(), shape.channel_count,
                             spec->kernel_size, resnet->stem.convolved_shape);
    layer->profile.algorithm_name = "unfolded";
    layer->profile.mac_count = layer->profile.direct_mac_count;
}

static Layer *plan_conv(ResNet *resnet, Parameters *parameters, ResNetLayerNames names,
                        ConvSpec spec) {
    Conv conv = conv_init(&resnet->workspace, spec);
    Layer *layer = add_layer(resnet, parameters, names, spec.input_shape.channel_count,
                             spec.kernel_size, conv_get_output_shape(&conv));
    layer->conv = conv;
    layer->profile.algorithm_name = conv_get_algorithm_name(&conv);
    layer->profile.mac_count = conv_get_mac_count(&conv);
    return layer;
}

static Block plan_block(ResNet *resnet, Parameters *parameters, const ResNetBlockType *type,
                        const ResNetBlockSpec *spec, FeatureMapShape input_shape) {
    Block block = {
        .branch = &resnet->layers[resnet->layer_count],
        .branch_length = type->branch_length,
    };
    FeatureMapShape shape = input_shape;
    for (int i = 0; i < type->branch_length; i++) {
        const BranchConvSpec *branch_conv = &type->branch[i];
        ConvSpec conv_spec = {
            .input_shape = shape,
            .output_channel_count = spec->base_channel_count * branch_conv->channel_multiplier,
            .kernel_size = branch_conv->kernel_size,
            .stride = branch_conv->is_strided ? spec->stride : 1,
            .batch_size = resnet->batch_size,
        };
        shape = plan_conv(resnet, parameters, resnet_get_branch_names(spec, i), conv_spec)
                    ->output_shape;
    }
    block.output_shape = shape;
    if (spec->has_projection) {
        ConvSpec conv_spec = {
            .input_shape = input_shape,
            .output_channel_count = spec->output_channel_count,
            .kernel_size = 1,
            .stride = spec->stride,
            .batch_size = resnet->batch_size,
        };
        block.projection =
            plan_conv(resnet, parameters, resnet_get_projection_names(spec), conv_spec);
    }
    return block;
}

// Chooses every operator and adds its tensors, but allocates no feature map.
static ResNet *plan_resnet(Parameters *parameters, ResNetShape shape) {
    const ResNetBlockType *block_type = shape.spec->block_type;
    assert(block_type->branch_length >= 2 && block_type->branch_length <= RESNET_MAX_BRANCH_LENGTH);
    ResNet *resnet = NEW(ResNet, 1);
    resnet->workspace = workspace_init(shape.kernels, cpu_get_thread_count());
    resnet->workspace.uses_onednn = backend_uses_onednn(shape.backend, shape.kernels->precision);
    resnet->parameters = parameters;
    resnet->batch_size = shape.batch_size;
    resnet->block_count = resnet_get_block_count(shape.spec);
    resnet->blocks = ALLOCATION_LIST_NEW(&resnet->allocations, Block, resnet->block_count);
    // The stem, the branches, and at most one projection in each stage.
    int max_layer_count = 1 + resnet->block_count * block_type->branch_length + RESNET_STAGE_COUNT;
    resnet->layers = ALLOCATION_LIST_NEW(&resnet->allocations, Layer, max_layer_count);

    plan_stem(resnet, parameters, shape);
    FeatureMapShape input_shape = resnet->stem.output_shape;
    for (int i = 0; i < resnet->block_count; i++) {
        ResNetBlockSpec block_spec = resnet_get_block_spec(shape.spec, i);
        resnet->blocks[i] = plan_block(resnet, parameters, block_type, &block_spec, input_shape);
        input_shape = resnet->blocks[i].output_shape;
    }
    return resnet;
}

static void *allocate_buffer(ResNet *resnet, size_t size_bytes) {
    resnet->training_bytes += size_bytes;
    return ALLOCATION_LIST_NEW_ALIGNED(&resnet->allocations, char, size_bytes);
}

// Allocates one feature map for each image of a batch.
static void *allocate_maps(ResNet *resnet, FeatureMapShape shape) {
    size_t element_count = resnet->batch_size * feature_map_get_element_count(shape);
    return allocate_buffer(resnet, element_count * resnet->workspace.kernels->element_bytes);
}

static void allocate_activations(ResNet *resnet) {
    for (int i = 0; i < resnet->layer_count; i++) {
        resnet->layers[i].conv_output = allocate_maps(resnet, resnet->layers[i].output_shape);
    }
    for (int i = 0; i < resnet->block_count; i++) {
        resnet->blocks[i].output = allocate_maps(resnet, resnet->blocks[i].output_shape);
    }
    if (resnet->stem.has_max_pool) {
        resnet->stem_output = allocate_maps(resnet, resnet->stem.output_shape);
        resnet->pool_argmax = allocate_maps(resnet, resnet->stem.output_shape);
    } else {
        resnet->stem_output = resnet->layers[0].conv_output;
    }
}

static void allocate_scratch(ResNet *resnet) {
    FeatureMapShape max_shape = resnet->stem.output_shape;
    size_t max_filter_count = layer_get_filter_count(&resnet->layers[0]);
    for (int i = 1; i < resnet->layer_count; i++) {
        const Layer *layer = &resnet->layers[i];
        if (feature_map_get_element_count(layer->output_shape) >
            feature_map_get_element_count(max_shape)) {
            max_shape = layer->output_shape;
        }
        max_filter_count = MAX(max_filter_count, layer_get_filter_count(layer));
    }
    resnet->scratch_maps[0] = allocate_maps(resnet, max_shape);
    resnet->scratch_maps[1] = allocate_maps(resnet, max_shape);
    // Only inference uses the third map, and only training uses `stem_output`.
    bool fits_stem_output = feature_map_get_element_count(max_shape) ==
                            feature_map_get_element_count(resnet->stem.output_shape);
    resnet->scratch_maps[2] =
        fits_stem_output ? resnet->stem_output : allocate_maps(resnet, max_shape);
    resnet->filter_gradient = allocate_buffer(resnet, max_filter_count * sizeof(float));

    Workspace *workspace = &resnet->workspace;
    workspace_allocate(workspace);
    resnet->training_bytes +=
        workspace->shared_bytes + workspace->thread_bytes * workspace->worker_count;
}

ResNet *resnet_create(Parameters *parameters, ResNetShape shape) {
    ResNet *resnet = plan_resnet(parameters, shape);
    allocate_activations(resnet);
    allocate_scratch(resnet);
    return resnet;
}

void resnet_destroy(ResNet *resnet) {
    if (!resnet) {
        return;
    }
    for (int i = 0; i < resnet->layer_count; i++) {
        conv_deinit(&resnet->layers[i].conv);
    }
    resnet_release_packed_filters(resnet);
    workspace_deinit(&resnet->workspace);
    allocation_list_deinit(&resnet->allocations);
    free(resnet);
}

double resnet_count_macs(ResNetShape shape) {
    [[gnu::cleanup(parameters_deinit)]] Parameters parameters = {};
    ResNet *resnet = plan_resnet(&parameters, shape);
    double mac_count = 0;
    for (int i = 0; i < resnet->layer_count; i++) {
        mac_count += resnet->layers[i].profile.mac_count;
    }
    resnet_destroy(resnet);
    return mac_count;
}

void resnet_set_branch_scale(ResNet *resnet, float scale) {
    for (int i = 0; i < resnet->block_count; i++) {
        const Block *block = &resnet->blocks[i];
        const Layer *last_layer = &block->branch[block->branch_length - 1];
        float *weight = resnet->parameters->values + last_layer->batch_norm_offset;
        for (int channel = 0; channel < block->output_shape.channel_count; channel++) {
            weight[channel] = scale;
        }
    }
}

int resnet_get_layer_count(const ResNet *resnet) {
    return resnet->layer_count;
}

LayerProfile resnet_get_layer_profile(const ResNet *resnet, int layer_index) {
    assert(layer_index >= 0 && layer_index < resnet->layer_count);
    return resnet->layers[layer_index].profile;
}

void resnet_reset_profile(ResNet *resnet) {
    for (int i = 0; i < resnet->layer_count; i++) {
        LayerProfile *profile = &resnet->layers[i].profile;
        profile->forward_seconds = 0;
        profile->backward_seconds = 0;
        profile->inference_seconds = 0;
        profile->update_seconds = 0;
    }
}

size_t resnet_get_training_bytes(const ResNet *resnet) {
    return resnet->training_bytes;
}
