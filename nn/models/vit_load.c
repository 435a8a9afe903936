// Reads a transformer's tensors into the layers of its forward pass.
#include <math.h>

#include "core/base/random.h"
#include "nn/models/vit_internal.h"
#include "nn/ops/attention.h"

typedef struct {
    Vit *vit;
    const Safetensors *tensors; // nullptr for random weights
    const VitNames *names;
    DenseArithmetic arithmetic;
} Loader;

static float *create_random_tensor(int rank, const int *shape) {
    size_t value_count = 1;
    for (int i = 0; i < rank; i++) {
        value_count *= shape[i];
    }
    float *values = NEW(float, value_count);
    rng_fill_normal(&(Rng){.state = value_count}, values, (int64_t)value_count, 0.02F);
    return values;
}

// Reads "<prefix><suffix>", which must have `shape`. The caller frees the result.
static float *read_tensor(const Loader *loader, const char *prefix, const char *suffix, int rank,
                          const int *shape, Error *error) {
    if (!loader->tensors) {
        return create_random_tensor(rank, shape);
    }
    AUTO_FREE char *name = string_format("%s%s", prefix, suffix);
    return safetensors_read_floats(loader->tensors, name, rank, shape, error);
}

typedef struct {
    float *weight;
    float *bias;
} ModuleTensors;

static void module_tensors_deinit(ModuleTensors *module) {
    free(module->weight);
    free(module->bias);
}

// The bias has one value for each index of the weight's first axis.
static bool module_tensors_read(const Loader *loader, const char *module_name, int rank,
                                const int *weight_shape, ModuleTensors *module, Error *error) {
    AUTO_FREE float *weight =
        read_tensor(loader, module_name, ".weight", rank, weight_shape, error);
    if (!weight) {
        return false;
    }
    float *bias = read_tensor(loader, module_name, ".bias", 1, weight_shape, error);
    if (!bias) {
        return false;
    }
    *module = (ModuleTensors){.weight = TAKE(weight), .bias = bias};
    return true;
}

static bool read_layer_norm(const Loader *loader, const char *prefix, const char *module,
                            LayerNorm *norm, Error *error) {
    Vit *vit = loader->vit;
    AUTO_FREE char *module_name = string_format("%s%s", prefix, module);
    ModuleTensors tensors = {};
    if (!module_tensors_read(loader, module_name, 1, (int[]){vit->shape.dimension}, &tensors,
                             error)) {
        return false;
    }
    norm->weight = allocation_list_add(&vit->allocations, tensors.weight);
    norm->bias = allocation_list_add(&vit->allocations, tensors.bias);
    return true;
}

// A layer that concatenates the outputs of one or more modules.
typedef struct [[gnu::designated_init]] {
    const char *const *modules;
    int module_count;
    int input_count;
    int output_count;
    const float *output_scales; // optional; folded into the weight and the bias
} DenseSpec;

static bool read_dense(const Loader *loader, const char *prefix, DenseSpec spec, Dense *layer,
                       Error *error) {
    size_t input_count = spec.input_count;
    int module_output_count = spec.output_count / spec.module_count;
    AUTO_FREE float *weight =
        memory_allocate_aligned(spec.output_count * input_count * sizeof(float));
    AUTO_FREE float *bias = NEW(float, spec.output_count);
    for (int module_index = 0; module_index < spec.module_count; module_index++) {
        AUTO_FREE char *module_name = string_format("%s%s", prefix, spec.modules[module_index]);
        [[gnu::cleanup(module_tensors_deinit)]] ModuleTensors module = {};
        if (!module_tensors_read(loader, module_name, 2,
                                 (int[]){module_output_count, spec.input_count}, &module, error)) {
            return false;
        }
        for (int j = 0; j < module_output_count; j++) {
            int output = module_index * module_output_count + j;
            float scale = spec.output_scales ? spec.output_scales[output] : 1;
            bias[output] = scale * module.bias[j];
#pragma omp simd
            for (size_t k = 0; k < input_count; k++) {
                weight[output * input_count + k] = scale * module.weight[j * input_count + k];
            }
        }
    }
    *layer = dense_init(weight, bias, spec.input_count, spec.output_count, loader->arithmetic);
    return true;
}

// Reads the last layer of a residual branch, with its LayerScale if the file has one.
static bool read_branch_output(const Loader *loader, const char *prefix, const char *module,
                               const char *scale_suffix, int input_count, Dense *layer,
                               Error *error) {
    int dimension = loader->vit->shape.dimension;
    AUTO_FREE char *scale_name = string_format("%s%s", prefix, scale_suffix);
    AUTO_FREE float *scales = nullptr;
    if (loader->tensors && safetensors_has_tensor(loader->tensors, scale_name)) {
        scales = safetensors_read_floats(loader->tensors, scale_name, 1, (int[]){dimension}, error);
        if (!scales) {
            return false;
        }
    }
    DenseSpec spec = {
        .modules = &module,
        .module_count = 1,
        .input_count = input_count,
        .output_count = dimension,
        .output_scales = scales,
    };
    return read_dense(loader, prefix, spec, layer, error);
}

static bool read_attention(const Loader *loader, const char *prefix, VitBlock *block,
                           Error *error) {
    const VitNames *names = loader->names;
    int dimension = loader->vit->shape.dimension;
    // The queries carry the attention's factor 1 / sqrt(head dimension).
    AUTO_FREE float *qkv_scales = NEW(float, 3 * dimension);
    for (int j = 0; j < 3 * dimension; j++) {
        qkv_scales[j] = j < dimension ? 1 / sqrtf(ATTENTION_HEAD_DIMENSION) : 1;
    }
    DenseSpec qkv_spec = {
        .modules = names->qkv,
        .module_count = names->qkv_module_count,
        .input_count = dimension,
        .output_count = 3 * dimension,
        .output_scales = qkv_scales,
    };
    if (!read_layer_norm(loader, prefix, names->attention_norm, &block->attention_norm, error)) {
        return false;
    }
    if (!read_dense(loader, prefix, qkv_spec, &block->qkv, error)) {
        return false;
    }
    return read_branch_output(loader, prefix, names->attention_output, names->attention_scale,
                              dimension, &block->attention_output, error);
}

static bool read_mlp(const Loader *loader, const char *prefix, VitBlock *block, Error *error) {
    const VitShape *shape = &loader->vit->shape;
    DenseSpec hidden_spec = {
        .modules = &loader->names->mlp_hidden,
        .module_count = 1,
        .input_count = shape->dimension,
        .output_count = shape->hidden_dimension,
    };
    if (!read_layer_norm(loader, prefix, loader->names->mlp_norm, &block->mlp_norm, error)) {
        return false;
    }
    if (!read_dense(loader, prefix, hidden_spec, &block->mlp_hidden, error)) {
        return false;
    }
    return read_branch_output(loader, prefix, loader->names->mlp_output, loader->names->mlp_scale,
                              shape->hidden_dimension, &block->mlp_output, error);
}

static bool read_patch_embedding(const Loader *loader, Error *error) {
    Vit *vit = loader->vit;
    int dimension = vit->shape.dimension;
    int patch_size = vit->shape.patch_size;
    [[gnu::cleanup(module_tensors_deinit)]] ModuleTensors module = {};
    int weight_shape[] = {dimension, VIT_CHANNEL_COUNT, patch_size, patch_size};
    if (!module_tensors_read(loader, loader->names->patch_embedding, COUNT_OF(weight_shape),
                             weight_shape, &module, error)) {
        return false;
    }
    // Transposes each output's weights from [channel][pixel] to [pixel][channel].
    size_t pixel_count = (size_t)patch_size * patch_size;
    size_t input_count = VIT_CHANNEL_COUNT * pixel_count;
    AUTO_FREE float *weight = NEW(float, dimension *input_count);
    for (size_t output = 0; output < (size_t)dimension; output++) {
        const float *source = module.weight + output * input_count;
        float *destination = weight + output * input_count;
        for (size_t pixel = 0; pixel < pixel_count; pixel++) {
            for (size_t channel = 0; channel < VIT_CHANNEL_COUNT; channel++) {
                destination[pixel * VIT_CHANNEL_COUNT + channel] =
                    source[channel * pixel_count + pixel];
            }
        }
    }
    // A patch need not have a multiple of 64 values, which int8 requires.
    DenseArithmetic arithmetic =
        loader->arithmetic == DENSE_INT8 ? DENSE_INT16 : loader->arithmetic;
    vit->patch_embedding = dense_init(weight, module.bias, (int)input_count, dimension, arithmetic);
    return true;
}

// Adds `token_count` learned tokens to the position embedding, from its row `first_row` on.
static bool add_prefix_tokens(const Loader *loader, const char *name, size_t first_row,
                              int token_count, Error *error) {
    if (token_count == 0) {
        return true;
    }
    int dimension = loader->vit->shape.dimension;
    AUTO_FREE float *tokens =
        read_tensor(loader, name, "", 3, (int[]){1, token_count, dimension}, error);
    if (!tokens) {
        return false;
    }
    for (int j = 0; j < token_count * dimension; j++) {
        loader->vit->position_embedding[first_row * dimension + j] += tokens[j];
    }
    return true;
}

static bool read_position_embedding(const Loader *loader, Error *error) {
    Vit *vit = loader->vit;
    const VitShape *shape = &vit->shape;
    size_t dimension = shape->dimension;
    int position_count =
        shape->prefix_position_count + shape->trained_grid_size * shape->trained_grid_size;
    AUTO_FREE float *stored = read_tensor(loader, loader->names->position_embedding, "", 3,
                                          (int[]){1, position_count, shape->dimension}, error);
    if (!stored) {
        return false;
    }
    size_t value_count = vit->token_count * dimension;
    size_t prefix_value_count = shape->prefix_position_count * dimension;
    vit->position_embedding = ALLOCATION_LIST_NEW(&vit->allocations, float, value_count);
    memcpy(vit->position_embedding, stored, prefix_value_count * sizeof(float));
    vit_resize_positions(shape, stored + prefix_value_count, vit->grid_size,
                         vit->position_embedding + vit->prefix_count * dimension);
    return add_prefix_tokens(loader, loader->names->class_token, 0, 1, error) &&
           add_prefix_tokens(loader, loader->names->register_tokens, 1, shape->register_count,
                             error);
}

Vit *vit_load(const Safetensors *tensors, VitShape shape, int image_size,
              DenseArithmetic arithmetic, Error *error) {
    OWNED(Vit) *vit = NEW(Vit, 1);
    vit->shape = shape;
    vit->grid_size = image_size / shape.patch_size;
    vit->prefix_count = 1 + shape.register_count;
    vit->token_count = vit->prefix_count + vit->grid_size * vit->grid_size;
    vit->blocks = ALLOCATION_LIST_NEW(&vit->allocations, VitBlock, shape.depth);
    Loader loader = {
        .vit = vit, .tensors = tensors, .names = vit_get_names(&shape), .arithmetic = arithmetic};
    if (!read_patch_embedding(&loader, error) || !read_position_embedding(&loader, error)) {
        return nullptr;
    }
    if (!read_layer_norm(&loader, "", vit_get_final_norm_name(&shape), &vit->final_norm, error)) {
        return nullptr;
    }
    for (int i = 0; i < shape.depth; i++) {
        AUTO_FREE char *prefix = string_format("%s.%d.", loader.names->blocks, i);
        if (!read_attention(&loader, prefix, &vit->blocks[i], error) ||
            !read_mlp(&loader, prefix, &vit->blocks[i], error)) {
            return nullptr;
        }
    }
    return TAKE(vit);
}

void vit_destroy(Vit *vit) {
    if (!vit) {
        return;
    }
    for (int i = 0; i < vit->shape.depth; i++) {
        VitBlock *block = &vit->blocks[i];
        dense_deinit(&block->qkv);
        dense_deinit(&block->attention_output);
        dense_deinit(&block->mlp_hidden);
        dense_deinit(&block->mlp_output);
    }
    dense_deinit(&vit->patch_embedding);
    allocation_list_deinit(&vit->allocations);
    free(vit);
}
