#include "nn/ops/attention.h"

#include <math.h>

#include "core/base/memory.h"
#include "nn/ops/dense.h"

constexpr int QUERY_BLOCK_SIZE = 48;
// Keeps the rows of the score matrix out of one another's cache sets.
constexpr int SCORE_ROW_PADDING = 16;

// The operands of one head, and the scratch memory for one block of queries.
typedef struct {
    const Kernels *kernels;
    const RowKernels *row_kernels;
    int token_count;
    int padded_token_count; // a multiple of the panel width
    ptrdiff_t qkv_row_stride;
    ptrdiff_t output_row_stride;
    ptrdiff_t score_row_stride;
    float *packed_keys;   // head dimension x tokens
    float *packed_values; // tokens x head dimension
    float *scores;        // QUERY_BLOCK_SIZE x tokens
} AttentionHead;

size_t attention_get_scratch_float_count(int token_count) {
    size_t max_score_row_stride = ROUND_UP(token_count, MAX_PANEL_WIDTH) + SCORE_ROW_PADDING;
    return max_score_row_stride * (2 * ATTENTION_HEAD_DIMENSION + QUERY_BLOCK_SIZE);
}

// output = softmax(Q Kᵀ) V. The softmax's division is applied to the output, which is smaller.
static void attend_query_block(const AttentionHead *head, const float *queries, int query_count,
                               float *output) {
    const int panel_width = head->kernels->panel_width;
    head->kernels->compute_gemm(&(GemmArgs){
        .m = query_count,
        .n = head->padded_token_count,
        .k = ATTENTION_HEAD_DIMENSION,
        .a = queries,
        .a_row_stride = head->qkv_row_stride,
        .a_k_stride = 1,
        .b = head->packed_keys,
        .b_k_stride = panel_width,
        .b_panel_stride = (ptrdiff_t)ATTENTION_HEAD_DIMENSION * panel_width,
        .c = head->scores,
        .c_row_stride = head->score_row_stride,
    });

    float denominators[QUERY_BLOCK_SIZE];
    for (int i = 0; i < query_count; i++) {
        float *scores = head->scores + i * head->score_row_stride;
        for (int j = head->token_count; j < head->padded_token_count; j++) {
            scores[j] = -INFINITY;
        }
        denominators[i] = head->row_kernels->exponentiate_shifted(scores, head->padded_token_count);
    }

    head->kernels->compute_gemm(&(GemmArgs){
        .m = query_count,
        .n = ATTENTION_HEAD_DIMENSION,
        .k = head->token_count,
        .a = head->scores,
        .a_row_stride = head->score_row_stride,
        .a_k_stride = 1,
        .b = head->packed_values,
        .b_k_stride = panel_width,
        .b_panel_stride = (ptrdiff_t)head->token_count * panel_width,
        .c = output,
        .c_row_stride = head->output_row_stride,
    });
    for (int i = 0; i < query_count; i++) {
        float *output_row = output + i * head->output_row_stride;
        float scale = 1 / denominators[i];
#pragma omp simd
        for (int j = 0; j < ATTENTION_HEAD_DIMENSION; j++) {
            output_row[j] *= scale;
        }
    }
}

void attention_forward(const float *qkv, int token_count, int dimension, int query_count,
                       float *output, float *scratch) {
    const Kernels *kernels = kernels_get_for_isa(cpu_get_isa(), PRECISION_F32);
    int padded_token_count = ROUND_UP(token_count, kernels->panel_width);
    ptrdiff_t score_row_stride = padded_token_count + SCORE_ROW_PADDING;
    ptrdiff_t packed_float_count = score_row_stride * ATTENTION_HEAD_DIMENSION;
    AttentionHead head = {
        .kernels = kernels,
        .row_kernels = row_kernels_get_current(),
        .token_count = token_count,
        .padded_token_count = padded_token_count,
        .qkv_row_stride = 3 * (ptrdiff_t)dimension,
        .output_row_stride = dimension,
        .score_row_stride = score_row_stride,
        .packed_keys = scratch,
        .packed_values = scratch + packed_float_count,
        .scores = scratch + 2 * packed_float_count,
    };
    for (int head_offset = 0; head_offset < dimension; head_offset += ATTENTION_HEAD_DIMENSION) {
        const float *queries = qkv + head_offset;
        const float *keys = queries + dimension;
        const float *values = keys + dimension;
        pack_panels(keys, 1, head.qkv_row_stride, ATTENTION_HEAD_DIMENSION, token_count,
                    kernels->panel_width, head.packed_keys);
        pack_panels(values, head.qkv_row_stride, 1, token_count, ATTENTION_HEAD_DIMENSION,
                    kernels->panel_width, head.packed_values);
        for (int first = 0; first < query_count; first += QUERY_BLOCK_SIZE) {
            attend_query_block(&head, queries + first * head.qkv_row_stride,
                               MIN(QUERY_BLOCK_SIZE, query_count - first),
                               output + first * head.output_row_stride + head_offset);
        }
    }
}
