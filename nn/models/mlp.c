#include "nn/models/mlp.h"

#include "nn/ops/dense.h"

// The outputs of a layer whose weights one thread updates and packs at a time.
static constexpr int OUTPUT_BLOCK_SIZE = 64;
// Extra floats in each row, so that a column's values fall into different cache sets.
static constexpr int ROW_PADDING = 16;
static constexpr float NEGATIVE_SLOPE = 0.2F;
static constexpr float WEIGHT_STDDEV = 0.02F;

static int round_up_to_panels(const Mlp *mlp, int column_count) {
    return ROUND_UP(column_count, mlp->kernels->panel_width);
}

static float *allocate_zeroed(Mlp *mlp, size_t value_count) {
    float *values = ALLOCATION_LIST_NEW_ALIGNED(&mlp->allocations, float, value_count);
    memset(values, 0, value_count * sizeof(float));
    return values;
}

// `first_output` is a multiple of OUTPUT_BLOCK_SIZE.
static void pack_weight_block(Mlp *mlp, int layer_index, int first_output) {
    Linear layer = mlp->layers[layer_index];
    int output_count = MIN(OUTPUT_BLOCK_SIZE, layer.output_count - first_output);
    int panel_width = mlp->kernels->panel_width;
    const float *weight =
        matrix_get_row(linear_get_weight(layer, mlp->parameters.values), first_output);
    pack_panels(weight, 1, layer.input_count, layer.input_count, output_count, panel_width,
                mlp->forward_weights[layer_index] + (size_t)first_output * layer.input_count);
    for (int first_input = 0; first_input < layer.input_count; first_input += panel_width) {
        size_t panel_offset =
            (size_t)first_input * layer.output_count + (size_t)first_output * panel_width;
        pack_panels(weight + first_input, layer.input_count, 1, output_count,
                    MIN(panel_width, layer.input_count - first_input), panel_width,
                    mlp->backward_weights[layer_index] + panel_offset);
    }
}

void mlp_pack_weights(Mlp *mlp) {
    for (int layer_index = 0; layer_index < MLP_LAYER_COUNT; layer_index++) {
        int output_count = mlp->layers[layer_index].output_count;
        for (int first_output = 0; first_output < output_count; first_output += OUTPUT_BLOCK_SIZE) {
            pack_weight_block(mlp, layer_index, first_output);
        }
    }
}

void mlp_init(Mlp *mlp, MlpShape shape, Rng rng) {
    // The indices of the linear layers in a torch.nn.Sequential.
    static const char *const MODULE_NAMES[MLP_LAYER_COUNT] = {"0", "2", "4"};
    *mlp = (Mlp){
        .kernels = kernels_get_for_isa(cpu_get_isa(), PRECISION_F32),
        .row_kernels = row_kernels_get_current(),
    };
    int dimensions[] = {shape.input_count, shape.hidden_count, shape.hidden_count,
                        shape.output_count};
    for (int level = 0; level <= MLP_OUTPUT_LEVEL; level++) {
        mlp->strides[level] = round_up_to_panels(mlp, dimensions[level]) + ROW_PADDING;
        mlp->activations[level] = allocate_zeroed(mlp, shape.max_row_count * mlp->strides[level]);
        mlp->deltas[level] = allocate_zeroed(mlp, shape.max_row_count * mlp->strides[level]);
    }
    for (int i = 0; i < MLP_LAYER_COUNT; i++) {
        mlp->layers[i] = linear_add(&mlp->parameters, MODULE_NAMES[i], dimensions[i],
                                    dimensions[i + 1], WEIGHT_STDDEV);
        size_t padded_weight_count = mlp->strides[i] * mlp->strides[i + 1];
        mlp->forward_weights[i] = allocate_zeroed(mlp, padded_weight_count);
        mlp->backward_weights[i] = allocate_zeroed(mlp, padded_weight_count);
        mlp->weight_gradients[i] = allocate_zeroed(mlp, padded_weight_count);
    }
    mlp->tangent_scratch = allocate_zeroed(mlp, shape.max_row_count * mlp->strides[1]);
    parameters_allocate(&mlp->parameters);
    parameters_initialize_values(&mlp->parameters, rng);
    mlp_pack_weights(mlp);
}

void mlp_deinit(Mlp *mlp) {
    parameters_deinit(&mlp->parameters);
    allocation_list_deinit(&mlp->allocations);
}

// Multiplies rows of `input` by the weight of the layer between two adjacent levels.
static void multiply_by_weight(const Mlp *mlp, Range rows, int input_level, const float *input,
                               int output_level, float *output) {
    bool is_forward = output_level > input_level;
    int layer_index = MIN(input_level, output_level);
    const Linear *layer = &mlp->layers[layer_index];
    int k = is_forward ? layer->input_count : layer->output_count;
    int panel_width = mlp->kernels->panel_width;
    ptrdiff_t input_stride = (ptrdiff_t)mlp->strides[input_level];
    ptrdiff_t output_stride = (ptrdiff_t)mlp->strides[output_level];
    mlp->kernels->compute_gemm(&(GemmArgs){
        .m = rows.end - rows.first,
        .n = (int)output_stride - ROW_PADDING,
        .k = k,
        .a = input + rows.first * input_stride,
        .a_row_stride = input_stride,
        .a_k_stride = 1,
        .b = is_forward ? mlp->forward_weights[layer_index] : mlp->backward_weights[layer_index],
        .b_k_stride = panel_width,
        .b_panel_stride = (ptrdiff_t)k * panel_width,
        .c = output + rows.first * output_stride,
        .c_row_stride = output_stride,
    });
}

// output = input * the leaky ReLU's slope at the activations of `level`.
static void multiply_by_slope(const Mlp *mlp, Range rows, int level, const float *input,
                              float *output) {
    size_t offset = rows.first * mlp->strides[level];
    int value_count = (rows.end - rows.first) * (int)mlp->strides[level];
    mlp->row_kernels->apply_leaky_relu_mask(input + offset, mlp->activations[level] + offset,
                                            value_count, NEGATIVE_SLOPE, output + offset);
}

void mlp_forward(Mlp *mlp, Range rows) {
    for (int level = 1; level <= MLP_OUTPUT_LEVEL; level++) {
        Linear layer = mlp->layers[level - 1];
        const float *bias = mlp->parameters.values + linear_get_bias_offset(layer);
        multiply_by_weight(mlp, rows, level - 1, mlp->activations[level - 1], level,
                           mlp->activations[level]);
        for (int row = rows.first; row < rows.end; row++) {
            mlp->row_kernels->add_values(bias, layer.output_count,
                                         mlp_get_activation(mlp, level, row));
        }
        if (level < MLP_OUTPUT_LEVEL) {
            multiply_by_slope(mlp, rows, level, mlp->activations[level], mlp->activations[level]);
        }
    }
}

void mlp_backward(Mlp *mlp, Range rows, int min_level) {
    for (int level = MLP_OUTPUT_LEVEL - 1; level >= min_level; level--) {
        multiply_by_weight(mlp, rows, level + 1, mlp->deltas[level + 1], level, mlp->deltas[level]);
        if (level > 0) {
            multiply_by_slope(mlp, rows, level, mlp->deltas[level], mlp->deltas[level]);
        }
    }
}

void mlp_forward_tangent(Mlp *mlp, Range rows) {
    for (int level = 1; level < MLP_OUTPUT_LEVEL; level++) {
        multiply_by_weight(mlp, rows, level - 1, mlp->activations[level - 1], level,
                           mlp->tangent_scratch);
        multiply_by_slope(mlp, rows, level, mlp->tangent_scratch, mlp->activations[level]);
    }
}

// Returns the weight gradient of a range of the layer's outputs, in rows without padding.
static const float *compute_weight_gradient(const Mlp *mlp, int layer_index, Range outputs,
                                            int row_count) {
    size_t input_count = mlp->layers[layer_index].input_count;
    int padded_input_count = round_up_to_panels(mlp, (int)input_count);
    int output_count = outputs.end - outputs.first;
    float *gradient =
        mlp->weight_gradients[layer_index] + (size_t)outputs.first * padded_input_count;
    mlp->kernels->compute_gemm(&(GemmArgs){
        .m = output_count,
        .n = padded_input_count,
        .k = row_count,
        .a = mlp->deltas[layer_index + 1] + outputs.first,
        .a_row_stride = 1,
        .a_k_stride = (ptrdiff_t)mlp->strides[layer_index + 1],
        .b = mlp->activations[layer_index],
        .b_k_stride = (ptrdiff_t)mlp->strides[layer_index],
        .b_panel_stride = mlp->kernels->panel_width,
        .c = gradient,
        .c_row_stride = padded_input_count,
    });
    if ((size_t)padded_input_count > input_count) {
        for (size_t i = 1; i < (size_t)output_count; i++) {
            memmove(gradient + i * input_count, gradient + i * padded_input_count,
                    input_count * sizeof(float));
        }
    }
    return gradient;
}

static void emit_block_gradient(Mlp *mlp, int layer_index, int first_output, int row_count,
                                int bias_row_count, GradientCallback callback) {
    Linear layer = mlp->layers[layer_index];
    int output_count = MIN(OUTPUT_BLOCK_SIZE, layer.output_count - first_output);
    Range outputs = {.first = first_output, .end = first_output + output_count};
    const float *weight_gradient = compute_weight_gradient(mlp, layer_index, outputs, row_count);
    float bias_gradient[OUTPUT_BLOCK_SIZE] = {};
    for (int row = 0; row < bias_row_count; row++) {
        mlp->row_kernels->add_values(mlp_get_delta(mlp, layer_index + 1, row) + first_output,
                                     output_count, bias_gradient);
    }
    callback.on_gradient(callback.context, layer.offset + (size_t)first_output * layer.input_count,
                         weight_gradient, (size_t)output_count * layer.input_count);
    callback.on_gradient(callback.context, linear_get_bias_offset(layer) + first_output,
                         bias_gradient, output_count);
    pack_weight_block(mlp, layer_index, first_output);
}

void mlp_compute_weight_gradients(Mlp *mlp, int row_count, int bias_row_count,
                                  GradientCallback callback) {
    for (int layer_index = 0; layer_index < MLP_LAYER_COUNT; layer_index++) {
        int output_count = mlp->layers[layer_index].output_count;
#pragma omp for schedule(static) nowait
        for (int first_output = 0; first_output < output_count; first_output += OUTPUT_BLOCK_SIZE) {
            emit_block_gradient(mlp, layer_index, first_output, row_count, bias_row_count,
                                callback);
        }
    }
}
