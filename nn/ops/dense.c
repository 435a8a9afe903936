#include "nn/ops/dense.h"

#include <assert.h>
#include <string.h>

#include "core/base/exception.h"
#include "core/base/memory.h"

void pack_panels(const float *values, ptrdiff_t row_stride, ptrdiff_t column_stride, int row_count,
                 int column_count, int panel_width, float *panels) {
    float *destination = panels;
    for (int first_column = 0; first_column < column_count; first_column += panel_width) {
        int copied_count = MIN(panel_width, column_count - first_column);
        for (int i = 0; i < row_count; i++) {
            const float *source = values + i * row_stride + first_column * column_stride;
            if (column_stride == 1) {
                memcpy(destination, source, copied_count * sizeof(float));
            } else {
                for (int j = 0; j < copied_count; j++) {
                    destination[j] = source[j * column_stride];
                }
            }
            for (int j = copied_count; j < panel_width; j++) {
                destination[j] = 0;
            }
            destination += panel_width;
        }
    }
}

static void quantize_weight_row(Dense *layer, int row_index, const float *row) {
    QuantizedMatrix *weights = &layer->quantized_weights;
    if (layer->arithmetic == DENSE_INT16) {
        quantized_matrix_set_row(weights, row_index, row, nullptr);
        return;
    }
    AUTO_FREE float *scratch = NEW(float, layer->input_count);
    AUTO_FREE int8_t *values = NEW(int8_t, layer->input_count);
    weights->scales[row_index] = weights->kernels->quantize_row_to_int8(
        row, layer->input_count, MAX_INT8_WEIGHT, 0, scratch, (uint8_t *)values);
    quantized_matrix_pack_row(weights, row_index, values);
    for (int i = 0; i < layer->input_count; i++) {
        layer->zero_point_terms[row_index] -= INT8_ZERO_POINT * values[i];
    }
}

static void quantize_weights(Dense *layer, const float *weight, const float *bias) {
    int column_count = layer->input_count;
    if (layer->arithmetic == DENSE_INT8) {
        assert(layer->input_count % MAX_PANEL_WIDTH == 0);
        column_count /= 2;
        layer->zero_point_terms = NEW(int32_t, layer->output_count);
    }
    layer->quantized_weights =
        quantized_matrix_init(row_kernels_get_current(), layer->output_count, column_count, true);
    memcpy(layer->quantized_weights.offsets, bias, layer->output_count * sizeof(float));
    Exception exception = {};
#pragma omp parallel for schedule(static, MAX_PANEL_WIDTH)
    for (int i = 0; i < layer->output_count; i++) {
        CATCH_EXCEPTION(&exception,
                        quantize_weight_row(layer, i, weight + (size_t)i * layer->input_count));
    }
    exception_rethrow(&exception);
}

static void pack_weights(Dense *layer, const float *weight, const float *bias) {
    layer->bias = NEW(float, layer->output_count);
    memcpy(layer->bias, bias, layer->output_count * sizeof(float));
    if (layer->arithmetic == DENSE_F32) {
        layer->packed_weights =
            memory_allocate_aligned(sizeof(float) * layer->input_count * layer->output_count);
        pack_panels(weight, 1, layer->input_count, layer->input_count, layer->output_count,
                    layer->kernels->panel_width, layer->packed_weights);
        return;
    }
    layer->onednn_layer = onednn_layer_create((OnednnLayerSpec){
        .pass = ONEDNN_DENSE,
        .has_bf16_operands = layer->arithmetic == DENSE_ONEDNN_BF16,
        .batch_size = DENSE_MAX_ROW_COUNT,
        .input_channel_count = layer->input_count,
        .output_channel_count = layer->output_count,
    });
    layer->packed_weights =
        memory_allocate_aligned(onednn_layer_get_packed_bytes(layer->onednn_layer));
    onednn_layer_pack_weights(layer->onednn_layer, weight, layer->packed_weights);
}

Dense dense_init(const float *weight, const float *bias, int input_count, int output_count,
                 DenseArithmetic arithmetic) {
    Precision precision = arithmetic == DENSE_ONEDNN_BF16 ? PRECISION_BF16 : PRECISION_F32;
    Dense layer = {
        .input_count = input_count,
        .output_count = output_count,
        .arithmetic = arithmetic,
        .kernels = kernels_get_for_isa(cpu_get_isa(), precision),
    };
    if (arithmetic == DENSE_INT16 || arithmetic == DENSE_INT8) {
        quantize_weights(&layer, weight, bias);
    } else {
        pack_weights(&layer, weight, bias);
    }
    return layer;
}

void dense_deinit(Dense *layer) {
    free(layer->packed_weights);
    free(layer->bias);
    onednn_layer_destroy(layer->onednn_layer);
    quantized_matrix_deinit(&layer->quantized_weights);
    free(layer->zero_point_terms);
}

static void reserve_scratch(DenseScratch *scratch, size_t size_bytes) {
    if (scratch->size_bytes < size_bytes) {
        char *data = memory_allocate_aligned(size_bytes);
        free(scratch->data);
        *scratch = (DenseScratch){.data = data, .size_bytes = size_bytes};
    }
}

static void fill_with_bias(const Dense *layer, int row_count, float *output) {
    for (size_t i = 0; i < (size_t)row_count; i++) {
        memcpy(output + i * layer->output_count, layer->bias, layer->output_count * sizeof(float));
    }
}

static void run_forward_f32(const Dense *layer, const float *input, int row_count, float *output) {
    fill_with_bias(layer, row_count, output);
    int panel_width = layer->kernels->panel_width;
    layer->kernels->compute_gemm(&(GemmArgs){
        .m = row_count,
        .n = layer->output_count,
        .k = layer->input_count,
        .a = input,
        .a_row_stride = layer->input_count,
        .a_k_stride = 1,
        .b = layer->packed_weights,
        .b_k_stride = panel_width,
        .b_panel_stride = (ptrdiff_t)layer->input_count * panel_width,
        .c = output,
        .c_row_stride = layer->output_count,
        .accumulate = true,
    });
}

// The primitive always multiplies DENSE_MAX_ROW_COUNT rows.
static void run_forward_onednn(const Dense *layer, const float *input, int row_count, float *output,
                               DenseScratch *scratch) {
    size_t row_bytes = (size_t)layer->input_count * layer->kernels->element_bytes;
    size_t input_bytes = ROUND_UP(DENSE_MAX_ROW_COUNT * row_bytes, CACHE_LINE_BYTES);
    size_t result_bytes = sizeof(float) * DENSE_MAX_ROW_COUNT * layer->output_count;
    reserve_scratch(scratch, input_bytes + result_bytes +
                                 onednn_layer_get_scratch_bytes(layer->onednn_layer));
    layer->kernels->convert_to_elements(input, (size_t)row_count * layer->input_count,
                                        scratch->data);
    memset(scratch->data + row_count * row_bytes, 0, input_bytes - row_count * row_bytes);
    OnednnTensors tensors = {
        .input = scratch->data,
        .packed_weights = layer->packed_weights,
        .output = scratch->data + input_bytes,
        .scratch = scratch->data + input_bytes + result_bytes,
    };
    onednn_layer_run(layer->onednn_layer, tensors);
    fill_with_bias(layer, row_count, output);
    row_kernels_get_current()->add_values(tensors.output, row_count * layer->output_count, output);
}

static void run_forward_quantized(const Dense *layer, const float *input, int row_count,
                                  float *output, DenseScratch *scratch) {
    static constexpr float OFFSETS[DENSE_MAX_ROW_COUNT] = {};
    const QuantizedMatrix *weights = &layer->quantized_weights;
    size_t row_bytes = (size_t)weights->pair_count * WORD_BYTES;
    reserve_scratch(scratch, row_count * row_bytes + layer->input_count * sizeof(float));
    float *row_scratch = (float *)(scratch->data + row_count * row_bytes);
    float scales[DENSE_MAX_ROW_COUNT];
    for (size_t i = 0; i < (size_t)row_count; i++) {
        const float *row = input + i * layer->input_count;
        void *values = scratch->data + i * row_bytes;
        if (layer->arithmetic == DENSE_INT16) {
            weights->kernels->quantize_row(row, nullptr, layer->input_count, values, &scales[i]);
        } else {
            scales[i] = weights->kernels->quantize_row_to_int8(
                row, layer->input_count, MAX_INT8_INPUT, INT8_ZERO_POINT, row_scratch, values);
        }
    }
    weights->kernels->compute_quantized_gemm(&(QuantizedGemmArgs){
        .a = {.values = (const int16_t *)scratch->data,
              .scales = scales,
              .offsets = OFFSETS,
              .row_count = row_count},
        .b = quantized_matrix_slice_rows(weights, 0, layer->output_count),
        .pair_count = weights->pair_count,
        .c = output,
        .c_row_stride = layer->output_count,
        .zero_point_terms = layer->zero_point_terms,
    });
}

void dense_forward(const Dense *layer, const float *input, int row_count, float *output,
                   DenseScratch *scratch) {
    assert(row_count <= DENSE_MAX_ROW_COUNT);
    if (layer->arithmetic == DENSE_F32) {
        run_forward_f32(layer, input, row_count, output);
    } else if (layer->onednn_layer) {
        run_forward_onednn(layer, input, row_count, output, scratch);
    } else {
        run_forward_quantized(layer, input, row_count, output, scratch);
    }
}
