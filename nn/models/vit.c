// The forward pass. Each thread runs a group of whole images through all layers, so threads never
// synchronize.
#include "core/base/exception.h"
#include "nn/models/vit_internal.h"
#include "nn/ops/attention.h"

// The token rows that pass through the linear layers together, so that they stay in cache.
static constexpr int ROW_BLOCK_SIZE = DENSE_MAX_ROW_COUNT;
// The token rows of a group of small images.
static constexpr int MAX_GROUP_ROW_COUNT = 4 * ROW_BLOCK_SIZE;

double vit_count_macs(VitShape shape, int image_size) {
    int grid_size = image_size / shape.patch_size;
    double token_count = (double)grid_size * grid_size + 1 + shape.register_count;
    double dimension = shape.dimension;
    double patch_value_count = (double)VIT_CHANNEL_COUNT * shape.patch_size * shape.patch_size;
    double block_mac_count =
        token_count * dimension * (4 * dimension + 2.0 * shape.hidden_dimension + 2 * token_count);
    if (shape.pooling != VIT_POOLING_CLASS_TOKEN) {
        return token_count * dimension * patch_value_count + shape.depth * block_mac_count;
    }
    // The last block computes only its qkv layer for all tokens.
    return token_count * dimension * (patch_value_count + 3 * dimension) +
           (shape.depth - 1) * block_mac_count;
}

DenseArithmetic vit_select_arithmetic(NetworkPrecision precision) {
    if (backend_uses_onednn(precision.backend, precision.resolved)) {
        return precision.resolved == PRECISION_BF16 ? DENSE_ONEDNN_BF16 : DENSE_ONEDNN_F32;
    }
    if (precision.setting == PRECISION_SETTING_INT8) {
        return DENSE_INT8;
    }
    bool is_f32 = precision.setting == PRECISION_SETTING_F32 || cpu_get_isa() == ISA_PORTABLE;
    return is_f32 ? DENSE_F32 : DENSE_INT16;
}

// One thread's buffers.
typedef struct {
    AllocationList allocations;
    const Vit *vit;
    const RowKernels *kernels;
    // These three hold all rows of a group.
    float *tokens;
    float *qkv;
    float *attended;
    // These three hold one block of rows.
    float *normalized;
    float *hidden;
    float *residual;
    float *attention_scratch;
    DenseScratch dense_scratch;
} Worker;

static float *allocate_floats(Worker *worker, size_t value_count) {
    return ALLOCATION_LIST_NEW_ALIGNED(&worker->allocations, float, value_count);
}

// Does nothing after its first call, so a thread that gets no group allocates nothing.
static Worker *ensure_worker(Worker *worker, const Vit *vit, int group_size) {
    if (worker->vit) {
        return worker;
    }
    size_t dimension = vit->shape.dimension;
    size_t row_count = (size_t)group_size * vit->token_count;
    int max_dimension = MAX(MAX(vit->shape.hidden_dimension, vit->patch_embedding.input_count),
                            vit->shape.dimension);
    *worker = (Worker){
        .vit = vit,
        .kernels = row_kernels_get_current(),
    };
    worker->tokens = allocate_floats(worker, row_count * dimension);
    worker->qkv = allocate_floats(worker, row_count * 3 * dimension);
    worker->attended = allocate_floats(worker, row_count * dimension);
    worker->normalized = allocate_floats(worker, ROW_BLOCK_SIZE * dimension);
    worker->residual = allocate_floats(worker, ROW_BLOCK_SIZE * dimension);
    worker->hidden = allocate_floats(worker, (size_t)ROW_BLOCK_SIZE * max_dimension);
    worker->attention_scratch =
        allocate_floats(worker, attention_get_scratch_float_count(vit->token_count));
    return worker;
}

static void worker_deinit(Worker *worker) {
    free(worker->dense_scratch.data);
    allocation_list_deinit(&worker->allocations);
}

static void apply_layer_norm(const Worker *worker, LayerNorm norm, const float *input,
                             int row_count, float *output) {
    const VitShape *shape = &worker->vit->shape;
    size_t dimension = shape->dimension;
    float epsilon = shape->custom_epsilon > 0 ? shape->custom_epsilon : VIT_DEFAULT_EPSILON;
    for (size_t i = 0; i < (size_t)row_count; i++) {
        worker->kernels->apply_layer_norm(input + i * dimension, norm.weight, norm.bias,
                                          (int)dimension, epsilon, output + i * dimension);
    }
}

static void copy_patch(const Vit *vit, const float *image, size_t patch_index, float *patch) {
    size_t patch_size = vit->shape.patch_size;
    size_t patch_row_length = VIT_CHANNEL_COUNT * patch_size;
    size_t image_row_length = vit->grid_size * patch_row_length;
    size_t top = patch_index / vit->grid_size * patch_size;
    const float *source =
        image + top * image_row_length + patch_index % vit->grid_size * patch_row_length;
    for (size_t y = 0; y < patch_size; y++) {
        memcpy(patch + y * patch_row_length, source + y * image_row_length,
               patch_row_length * sizeof(float));
    }
}

static void embed_patches(Worker *worker, const float *image, float *tokens) {
    const Vit *vit = worker->vit;
    size_t dimension = vit->shape.dimension;
    size_t patch_count = vit->token_count - vit->prefix_count;
    memset(tokens, 0, vit->prefix_count * dimension * sizeof(float));
    for (size_t first = 0; first < patch_count; first += ROW_BLOCK_SIZE) {
        size_t row_count = MIN(ROW_BLOCK_SIZE, patch_count - first);
        for (size_t i = 0; i < row_count; i++) {
            copy_patch(vit, image, first + i,
                       worker->hidden + i * vit->patch_embedding.input_count);
        }
        dense_forward(&vit->patch_embedding, worker->hidden, (int)row_count,
                      tokens + (vit->prefix_count + first) * dimension, &worker->dense_scratch);
    }
    worker->kernels->add_values(vit->position_embedding, vit->token_count * (int)dimension, tokens);
}

static void compute_qkv(Worker *worker, const VitBlock *block, int total_row_count) {
    size_t dimension = worker->vit->shape.dimension;
    int partition_count = CEIL_DIV(total_row_count, ROW_BLOCK_SIZE);
    for (int partition = 0; partition < partition_count; partition++) {
        Range rows = range_get_partition(total_row_count, partition, partition_count);
        int row_count = rows.end - rows.first;
        apply_layer_norm(worker, block->attention_norm, worker->tokens + rows.first * dimension,
                         row_count, worker->normalized);
        dense_forward(&block->qkv, worker->normalized, row_count,
                      worker->qkv + dimension * 3 * rows.first, &worker->dense_scratch);
    }
}

static void apply_activation(const Worker *worker, float *values, int value_count) {
    // (1 + tanh(u)) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
    constexpr float TANH_SLOPE = 1.595769122F;
    const RowKernels *kernels = worker->kernels;
    switch (worker->vit->shape.activation) {
    case VIT_ACTIVATION_GELU:
        kernels->apply_gelu(values, value_count);
        break;
    case VIT_ACTIVATION_GELU_TANH:
        kernels->apply_sigmoid_gate(values, value_count, TANH_SLOPE, 0.044715F * TANH_SLOPE);
        break;
    case VIT_ACTIVATION_QUICK_GELU:
        kernels->apply_sigmoid_gate(values, value_count, 1.702F, 0);
        break;
    case VIT_ACTIVATION_SILU:
        kernels->apply_sigmoid_gate(values, value_count, 1, 0);
        break;
    case VIT_ACTIVATION_RELU:
        kernels->apply_leaky_relu_mask(values, values, value_count, 0, values);
        break;
    }
}

// Adds the attention's output projection, and then the MLP's output, to the tokens.
static void add_residuals(Worker *worker, const VitBlock *block, int total_row_count) {
    const VitShape *shape = &worker->vit->shape;
    size_t dimension = shape->dimension;
    int partition_count = CEIL_DIV(total_row_count, ROW_BLOCK_SIZE);
    for (int partition = 0; partition < partition_count; partition++) {
        Range rows = range_get_partition(total_row_count, partition, partition_count);
        int row_count = rows.end - rows.first;
        float *tokens = worker->tokens + rows.first * dimension;
        dense_forward(&block->attention_output, worker->attended + rows.first * dimension,
                      row_count, worker->residual, &worker->dense_scratch);
        worker->kernels->add_values(worker->residual, row_count * shape->dimension, tokens);

        apply_layer_norm(worker, block->mlp_norm, tokens, row_count, worker->normalized);
        dense_forward(&block->mlp_hidden, worker->normalized, row_count, worker->hidden,
                      &worker->dense_scratch);
        apply_activation(worker, worker->hidden, row_count * shape->hidden_dimension);
        dense_forward(&block->mlp_output, worker->hidden, row_count, worker->residual,
                      &worker->dense_scratch);
        worker->kernels->add_values(worker->residual, row_count * shape->dimension, tokens);
    }
}

// With `keeps_only_class_tokens`, it moves them to the first `image_count` rows.
static void run_block(Worker *worker, const VitBlock *block, int image_count,
                      bool keeps_only_class_tokens) {
    size_t dimension = worker->vit->shape.dimension;
    size_t token_count = worker->vit->token_count;
    size_t query_count = keeps_only_class_tokens ? 1 : token_count;
    compute_qkv(worker, block, image_count * (int)token_count);
    for (size_t i = 0; i < (size_t)image_count; i++) {
        attention_forward(worker->qkv + i * token_count * 3 * dimension, (int)token_count,
                          (int)dimension, (int)query_count,
                          worker->attended + i * query_count * dimension,
                          worker->attention_scratch);
        if (keeps_only_class_tokens) {
            memmove(worker->tokens + i * dimension, worker->tokens + i * token_count * dimension,
                    dimension * sizeof(float));
        }
    }
    add_residuals(worker, block, image_count * (int)query_count);
}

static size_t get_image_value_count(const Vit *vit) {
    size_t image_size = (size_t)vit->grid_size * vit->shape.patch_size;
    return image_size * image_size * VIT_CHANNEL_COUNT;
}

// Pools the tokens of one image, and overwrites them.
static void pool_tokens(const Worker *worker, float *tokens, float *embedding) {
    const Vit *vit = worker->vit;
    const VitShape *shape = &vit->shape;
    size_t dimension = shape->dimension;
    size_t token_count = vit->token_count;
    size_t first_token = shape->pools_prefix_tokens ? 0 : vit->prefix_count;
    if (!shape->normalizes_after_pooling) {
        apply_layer_norm(worker, vit->final_norm, tokens, vit->token_count, tokens);
    }
    for (size_t j = 0; j < dimension; j++) {
        double sum = 0;
        float max = tokens[first_token * dimension + j];
        for (size_t token = first_token; token < token_count; token++) {
            sum += tokens[token * dimension + j];
            max = MAX(max, tokens[token * dimension + j]);
        }
        float mean = (float)(sum / (double)(token_count - first_token));
        if (shape->pooling == VIT_POOLING_MEAN_AND_MAX) {
            embedding[j] = (mean + max) / 2;
        } else {
            embedding[j] = shape->pooling == VIT_POOLING_MAX ? max : mean;
        }
    }
    if (shape->normalizes_after_pooling) {
        apply_layer_norm(worker, vit->final_norm, embedding, 1, embedding);
    }
}

static void embed_group(Worker *worker, const float *images, int image_count, float *embeddings) {
    const Vit *vit = worker->vit;
    for (size_t i = 0; i < (size_t)image_count; i++) {
        embed_patches(worker, images + i * get_image_value_count(vit),
                      worker->tokens + i * vit->token_count * vit->shape.dimension);
    }
    bool uses_class_token = vit->shape.pooling == VIT_POOLING_CLASS_TOKEN;
    for (int i = 0; i < vit->shape.depth; i++) {
        run_block(worker, &vit->blocks[i], image_count,
                  uses_class_token && i == vit->shape.depth - 1);
    }
    if (uses_class_token) {
        apply_layer_norm(worker, vit->final_norm, worker->tokens, image_count, embeddings);
        return;
    }
    size_t dimension = vit->shape.dimension;
    for (size_t i = 0; i < (size_t)image_count; i++) {
        pool_tokens(worker, worker->tokens + i * vit->token_count * dimension,
                    embeddings + i * dimension);
    }
}

void vit_embed(const Vit *vit, const float *images, int image_count, float *embeddings) {
    int images_per_thread = image_count / cpu_get_thread_count();
    int group_size = MAX(MIN(MAX_GROUP_ROW_COUNT / vit->token_count, images_per_thread), 1);
    Exception exception = {};
#pragma omp parallel
    {
        Worker worker = {};
#pragma omp for schedule(dynamic)
        for (int first = 0; first < image_count; first += group_size) {
            CATCH_EXCEPTION(&exception,
                            embed_group(ensure_worker(&worker, vit, group_size),
                                        images + first * get_image_value_count(vit),
                                        MIN(group_size, image_count - first),
                                        embeddings + (size_t)first * vit->shape.dimension));
        }
        worker_deinit(&worker);
    }
    exception_rethrow(&exception);
}
